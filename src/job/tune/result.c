#include "job/tune/result.h"

#include <math.h>

#include "base/flag.h"
#include "job/tune/effects.h"
#include "job/tune/trial.h"
#include "runs/store/searches.h"

static const char *const GOAL_NOUNS[] = {"energy", "time", "energy × time"};

static json_t *describe_point(const Study *study, const PointScore *score)
{
    json_t *settings = space_settings(study->spec->space, score->point);
    return json_pack("{so so sf sf si sb sb}", "settings", settings, "label", space_label(settings),
                     "time_s", score->time_s, "energy_j", score->energy_j, "runs", score->n_ok,
                     "is_best", score->point == study->best, "is_default",
                     score->point == study->reference);
}

/* From the fastest. A point is on the Pareto front if it uses less than all that are faster. */
static json_t *list_points(const Study *study)
{
    json_t *points = json_array();
    g_autoptr(GPtrArray) ranked = scores_by_time(&study->scores);
    double least_j = INFINITY;
    for (guint i = 0; i < ranked->len; i++) {
        const PointScore *score = ranked->pdata[i];
        json_t *point = describe_point(study, score);
        json_object_set_new(point, "is_pareto", json_boolean(score->energy_j < least_j));
        json_array_append_new(points, point);
        least_j = fmin(least_j, score->energy_j);
    }
    return points;
}

static json_t *describe_fully(const Study *study, const PointScore *score)
{
    if (!score_is_sound(score))
        return NULL;
    json_t *point = describe_point(study, score);
    json_object_set_new(point, "profile",
                        json_pack("{sO* sO* sO* sO* sO*}", "run",
                                  json_object_get(score->trial, "run"), "time_s",
                                  json_object_get(score->trial, "time_s"), "power_w",
                                  json_object_get(score->trial, "profile_w"), "counters",
                                  json_object_get(score->trial, "counters"), "intervals",
                                  json_object_get(score->profile, "intervals")));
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
    const Space *space = study->spec->space;
    const PointScore *best = scores_find(&study->scores, study->best);
    int axis = thread_axis(space);
    if (axis < 0 || !best)
        return NULL;
    double amount = 0;
    const char *unit = work_done(best->trial, &amount);
    g_autofree struct {
        double least, most;
    } *spans = g_malloc0_n(space->axes[axis].n_levels, sizeof *spans);
    g_autoptr(GPtrArray) sound = scores_by_cost(&study->scores);
    for (guint i = 0; i < sound->len; i++) {
        const PointScore *score = sound->pdata[i];
        if (score->point == POINT_AS_IS || score->energy_j <= 0 ||
            work_done(score->trial, &amount) != unit)
            continue;
        int level = grid_place(space->axes, space->n_axes, score->point).levels[axis];
        double rate = amount / score->energy_j;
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

static json_t *describe_confirmation(const Study *study)
{
    const Confirmation *confirmation = &study->confirmation;
    if (confirmation->n_pairs == 0)
        return NULL;
    json_t *document = describe_change(confirmation->cost);
    g_autoptr(json_t) more = json_pack(
        "{so si so so}", "settings", space_settings(study->spec->space, confirmation->point),
        "pairs", confirmation->n_pairs, "energy", describe_change(confirmation->energy), "time",
        describe_change(confirmation->time));
    json_object_update(document, more);
    return document;
}

static json_t *say_confirmation(const Confirmation *confirmation, Goal goal)
{
    g_autofree char *bounds =
        isfinite(confirmation->cost.low)
            ? g_strdup_printf(" (%+.1f%% to %+.1f%%)", 100 * confirmation->cost.low,
                              100 * confirmation->cost.high)
            : g_strdup("");
    if (confirmation->cost.verdict == VERDICT_MORE)
        return json_sprintf("Keep the default: in %d fresh runs of each, the best of the rest took "
                            "%.1f%% more %s%s.",
                            confirmation->n_pairs, 100 * confirmation->cost.change,
                            GOAL_NOUNS[goal], bounds);
    if (confirmation->cost.verdict != VERDICT_LESS)
        return json_sprintf(
            "No gain over the default stands out from the noise in %d fresh runs of each%s.",
            confirmation->n_pairs, bounds);

    Change other = goal == GOAL_TIME ? confirmation->energy : confirmation->time;
    const char *noun = GOAL_NOUNS[goal == GOAL_TIME ? GOAL_ENERGY : GOAL_TIME];
    g_autofree char *also =
        other.verdict == VERDICT_SAME
            ? g_strdup_printf("The %+.1f%% in %s is within the noise", 100 * other.change, noun)
            : g_strdup_printf("It takes %.1f%% %s %s", 100 * fabs(other.change),
                              VERDICT_NAMES[other.verdict], noun);
    return json_sprintf(
        "In %d fresh runs of each, this takes %.1f%% less %s than the default%s. %s.",
        confirmation->n_pairs, -100 * confirmation->cost.change, GOAL_NOUNS[goal], bounds, also);
}

static json_t *say_outcome(const Study *study)
{
    if (study->best == NO_POINT)
        return json_string("No setting succeeded in all its trials.");
    if (study->confirmation.n_pairs)
        return say_confirmation(&study->confirmation, study->spec->goal);
    if (!study->is_complete)
        return json_string("The search was interrupted, so this is only the best so far.");
    if (study->advised == study->reference)
        return json_sprintf("Keep the default: nothing that was tried took less %s%s.",
                            GOAL_NOUNS[study->spec->goal],
                            isfinite(study->spec->max_slowdown) ? " within the slowdown" : "");
    if (!score_is_sound(scores_find(&study->scores, study->reference)))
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
        if (study->spec->goal != GOAL_TIME &&
            json_is_true(json_object_get(trial, "cpu_is_estimated")) &&
            !flag_is_set(flags, FLAG_ESTIMATED))
            flag_add(flags, FLAG_ESTIMATED,
                     "the processor's power is estimated, so the ranking rests on the model, which "
                     "sees only time and CPU use");
        json_array_foreach (json_object_get(trial, "flags"), j, flag) {
            FlagCode code = flag_code(flag);
            if (!flag_is_set(flags, code) &&
                (study->spec->job.counters || code != FLAG_NO_COUNTERS))
                json_array_append(flags, flag);
        }
    }
    if (study->reference != space_default(study->spec->space))
        flag_add(flags, FLAG_DEFAULT_FAILED,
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
    const TuneSpec *spec = study->spec;
    const PointScore *best = scores_find(&study->scores, study->best), *worst = study_worst(study);
    json_t *result =
        json_pack("{si ss so ss ss so* sI sb sO* sI sO sO}", "format", SEARCH_FORMAT, "id", id,
                  "command", json_texts(spec->command), "minimize", GOAL_NAMES[spec->goal],
                  "method", METHOD_NAMES[spec->method], "max_slowdown_percent",
                  json_real(100 * spec->max_slowdown), "seed", (json_int_t)study->seed, "complete",
                  study->is_complete, "basis", best ? json_object_get(best->trial, "basis") : NULL,
                  "size", (json_int_t)space_size(spec->space), "dimensions",
                  spec->space->dimensions, "notes", spec->notes);
    json_object_set_new(result, "sentence", say_outcome(study));
    if (best) {
        json_object_set_new(result, "line", tune_spec_line(spec, study->advised));
        json_object_set_new(result, "build", tune_spec_build_line(spec, study->advised));
    }
    json_object_set_new(result, "best", best ? describe_fully(study, best) : json_null());
    json_object_set_new(result, "default",
                        describe_fully(study, scores_find(&study->scores, study->reference)));
    json_object_set_new(result, "worst", describe_fully(study, worst == best ? NULL : worst));
    json_object_set_new(result, "confirmation", describe_confirmation(study));
    json_object_set_new(result, "points", list_points(study));
    json_object_set_new(result, "effects", effects_estimate(study));
    json_object_set_new(result, "frequent", effects_frequent(study));
    json_object_set_new(result, "scaling", scale_with_threads(study));
    json_object_set_new(result, "flags", gather_flags(study));
    json_object_set_new(result, "trials", list_trials(study));
    return result;
}
