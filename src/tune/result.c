#include "tune/result.h"

#include <math.h>

#include "base/flag.h"
#include "store/searches.h"
#include "tune/effects.h"
#include "tune/trial.h"

static const char *const GOAL_NOUNS[] = {"energy", "time", "energy × time"};

static json_t *describe_point(const Study *study, const Standing *standing)
{
    json_t *settings = space_settings(study->brief->space, standing->point);
    return json_pack("{so so sf sf si sb sb}", "settings", settings, "label", space_label(settings),
                     "time_s", standing->time_s, "energy_j", standing->energy_j, "runs",
                     standing->n_ok, "is_best", standing->point == study->best, "is_default",
                     standing->point == study->reference);
}

/* From the fastest. A point is on the Pareto front if it uses less than all that are faster. */
static json_t *list_points(const Study *study)
{
    json_t *points = json_array();
    g_autoptr(GPtrArray) ranked = standings_by_time(&study->standings);
    double least_j = INFINITY;
    for (guint i = 0; i < ranked->len; i++) {
        const Standing *standing = ranked->pdata[i];
        json_t *point = describe_point(study, standing);
        json_object_set_new(point, "is_pareto", json_boolean(standing->energy_j < least_j));
        json_array_append_new(points, point);
        least_j = fmin(least_j, standing->energy_j);
    }
    return points;
}

static json_t *describe_fully(const Study *study, const Standing *standing)
{
    if (!standing_is_sound(standing))
        return NULL;
    json_t *point = describe_point(study, standing);
    json_object_set_new(point, "profile",
                        json_pack("{sO* sO* sO* sO* sO*}", "run",
                                  json_object_get(standing->trial, "run"), "time_s",
                                  json_object_get(standing->trial, "time_s"), "power_w",
                                  json_object_get(standing->trial, "profile_w"), "counters",
                                  json_object_get(standing->trial, "counters"), "intervals",
                                  json_object_get(standing->profile, "intervals")));
    return point;
}

static int thread_axis(const Space *space)
{
    for (int axis = 0; axis < space->n_axes; axis++) {
        if (space->axes[axis].is_ordered && space->axes[axis].n_levels > 1 &&
            g_regex_match_simple("thread|worker|^(nt|np|ntomp|ranks|procs|jobs|cores)$",
                                 space_axis_name(space, axis), G_REGEX_CASELESS, 0))
            return axis;
    }
    return -1;
}

/* The finest measure of work that a trial has, and how much of it was done. */
static const char *work_done(const json_t *trial, double *amount)
{
    *amount = json_get_number(json_object_get(trial, "counters"), "flops_per_w") *
              json_get_number(trial, "energy_j") / 1e6;
    if (*amount > 0)
        return "MFLOPS/W";
    if ((*amount = json_get_number(trial, "work")) > 0)
        return "units/J";
    *amount = 1000;
    return "runs/kJ";
}

/* For each count of threads, the work per joule of its best and its worst settings. */
static json_t *scale_with_threads(const Study *study)
{
    const Space *space = study->brief->space;
    const Standing *best = standings_find(&study->standings, study->best);
    int axis = thread_axis(space);
    if (axis < 0 || !best)
        return NULL;
    double amount = 0;
    const char *unit = work_done(best->trial, &amount);
    g_autofree struct {
        double least, most;
    } *spans = g_malloc0_n(space->axes[axis].n_levels, sizeof *spans);
    g_autoptr(GPtrArray) sound = standings_by_cost(&study->standings);
    for (guint i = 0; i < sound->len; i++) {
        const Standing *standing = sound->pdata[i];
        if (standing->point == POINT_AS_IS || standing->energy_j <= 0 ||
            work_done(standing->trial, &amount) != unit)
            continue;
        int level = grid_place(space->axes, space->n_axes, standing->point).levels[axis];
        double rate = amount / standing->energy_j;
        spans[level].least = spans[level].most > 0 ? fmin(spans[level].least, rate) : rate;
        spans[level].most = fmax(spans[level].most, rate);
    }
    json_t *rows = json_array();
    for (int level = 0; level < space->axes[axis].n_levels; level++) {
        json_t *count = json_object_iter_value(json_object_iter(space_level(space, axis, level)));
        if (spans[level].most > 0)
            json_array_append_new(
                rows, json_pack("{ss sf sf}", "threads",
                                json_string_length(count) ? json_string_value(count) : "unset",
                                "best", spans[level].most, "worst", spans[level].least));
    }
    return json_pack("{ss ss so}", "dimension", space_axis_name(space, axis), "unit", unit, "rows",
                     rows);
}

static json_t *describe_change(Change change)
{
    return json_pack("{ss so* so*}", "verdict", VERDICT_NAMES[change.verdict], "change_percent",
                     json_real(100 * change.change), "range_percent",
                     json_pack("[ff]", 100 * change.low, 100 * change.high));
}

static json_t *describe_duel(const Study *study)
{
    const Duel *duel = &study->duel;
    if (duel->n_pairs == 0)
        return NULL;
    json_t *document = describe_change(duel->cost);
    g_autoptr(json_t) more =
        json_pack("{so si so so}", "settings", space_settings(study->brief->space, duel->point),
                  "pairs", duel->n_pairs, "energy", describe_change(duel->energy), "time",
                  describe_change(duel->time));
    json_object_update(document, more);
    return document;
}

static json_t *say_duel(const Duel *duel, Goal goal)
{
    g_autofree char *bounds =
        isfinite(duel->cost.low)
            ? g_strdup_printf(" (%+.1f%% to %+.1f%%)", 100 * duel->cost.low, 100 * duel->cost.high)
            : g_strdup("");
    if (duel->cost.verdict == VERDICT_MORE)
        return json_sprintf("Keep the default: in %d fresh runs of each, the best of the rest took "
                            "%.1f%% more %s%s.",
                            duel->n_pairs, 100 * duel->cost.change, GOAL_NOUNS[goal], bounds);
    if (duel->cost.verdict != VERDICT_LESS)
        return json_sprintf(
            "No gain over the default stands out from the noise in %d fresh runs of each%s.",
            duel->n_pairs, bounds);

    Change other = goal == GOAL_TIME ? duel->energy : duel->time;
    const char *noun = GOAL_NOUNS[goal == GOAL_TIME ? GOAL_ENERGY : GOAL_TIME];
    g_autofree char *also =
        other.verdict == VERDICT_SAME
            ? g_strdup_printf("The %+.1f%% in %s is within the noise", 100 * other.change, noun)
            : g_strdup_printf("It takes %.1f%% %s %s", 100 * fabs(other.change),
                              VERDICT_NAMES[other.verdict], noun);
    return json_sprintf(
        "In %d fresh runs of each, this takes %.1f%% less %s than the default%s. %s.",
        duel->n_pairs, -100 * duel->cost.change, GOAL_NOUNS[goal], bounds, also);
}

static json_t *say_outcome(const Study *study)
{
    if (study->best == NO_POINT)
        return json_string("No setting succeeded in all its trials.");
    if (study->duel.n_pairs)
        return say_duel(&study->duel, study->brief->goal);
    if (!study->is_complete)
        return json_string("The search was interrupted, so this is only the best so far.");
    if (study->advised == study->reference)
        return json_sprintf("Keep the default: nothing that was tried took less %s%s.",
                            GOAL_NOUNS[study->brief->goal],
                            isfinite(study->brief->max_slowdown) ? " within the slowdown" : "");
    if (!standing_is_sound(standings_find(&study->standings, study->reference)))
        return json_string("The default failed, so there is nothing to set this against.");
    return json_string(
        "No runs were left to confirm this against the default, so no gain is claimed.");
}

/* Each kind of the runs' own flags is passed on once. */
static json_t *gather_flags(const Study *study)
{
    json_t *flags = json_array(), *flag = NULL;
    size_t i = 0, j = 0;
    const json_t *trial = NULL;
    json_array_foreach (study->trials, i, trial) {
        if (!trial_is_ok(trial))
            continue;
        if (study->brief->goal != GOAL_TIME &&
            json_is_true(json_object_get(trial, "cpu_is_estimated")) &&
            !flag_is_set(flags, "estimated"))
            flag_add(flags, "estimated",
                     "the processor's power is estimated, so the ranking rests on the model, which "
                     "sees only time and CPU use");
        json_array_foreach (json_object_get(trial, "flags"), j, flag) {
            const char *code = json_get_string(flag, "code", "");
            if (!flag_is_set(flags, code) &&
                (study->brief->job.counters || strcmp(code, "no-counters") != 0))
                json_array_append(flags, flag);
        }
    }
    if (study->reference != space_default(study->brief->space))
        flag_add(flags, "default-failed",
                 "the command failed with nothing set, so the first values stand for the default");
    return flags;
}

static json_t *list_trials(const Study *study)
{
    static const char *const details[] = {"point",     "cpu_is_estimated", "profile_w",
                                          "intervals", "counters",         "flags"};
    json_t *trials = json_array();
    for (size_t i = 0; i < json_array_size(study->trials); i++) {
        json_t *trial = json_copy(json_array_get(study->trials, i));
        for (size_t d = 0; d < G_N_ELEMENTS(details); d++)
            json_object_del(trial, details[d]);
        json_array_append_new(trials, trial);
    }
    return trials;
}

json_t *result_new(const Study *study, const char *id)
{
    const Brief *brief = study->brief;
    const Standing *best = standings_find(&study->standings, study->best),
                   *worst = study_worst(study);
    json_t *result =
        json_pack("{si ss so ss ss so* sI sb sO* sI sO sO}", "format", SEARCH_FORMAT, "id", id,
                  "command", json_texts(brief->command), "minimize", GOAL_NAMES[brief->goal],
                  "method", METHOD_NAMES[brief->method], "max_slowdown_percent",
                  json_real(100 * brief->max_slowdown), "seed", (json_int_t)study->seed, "complete",
                  study->is_complete, "basis", best ? json_object_get(best->trial, "basis") : NULL,
                  "size", (json_int_t)space_size(brief->space), "dimensions",
                  brief->space->dimensions, "notes", brief->notes);
    json_object_set_new(result, "sentence", say_outcome(study));
    if (best) {
        json_object_set_new(result, "line", brief_line(brief, study->advised));
        json_object_set_new(result, "build", brief_build_line(brief, study->advised));
    }
    json_object_set_new(result, "best", best ? describe_fully(study, best) : json_null());
    json_object_set_new(result, "default",
                        describe_fully(study, standings_find(&study->standings, study->reference)));
    json_object_set_new(result, "worst", describe_fully(study, worst == best ? NULL : worst));
    json_object_set_new(result, "confirmation", describe_duel(study));
    json_object_set_new(result, "points", list_points(study));
    json_object_set_new(result, "effects", effects_estimate(study));
    json_object_set_new(result, "frequent", effects_frequent(study));
    json_object_set_new(result, "scaling", scale_with_threads(study));
    json_object_set_new(result, "flags", gather_flags(study));
    json_object_set_new(result, "trials", list_trials(study));
    return result;
}
