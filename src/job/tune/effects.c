#include "job/tune/effects.h"

#include <math.h>

#include "job/tune/trial.h"
#include "model/fit/regression.h"

#define MAX_CONTRASTS 16 /* of one dimension */
#define LEAST_FREEDOM 3
#define TAIL 0.3
#define LEAST_POINTS 6
#define N_FREQUENT 5

typedef struct {
    GridLevels place;
    double cost;
} EffectSample;

/* One predictor of the regression: a level against the base level or, for a trend, the distance
 * between the two. */
typedef struct {
    int axis, base, level;
    gboolean is_trend;
} Term;

static void add_sample(GArray *samples, const Study *study, GridPoint point, double cost)
{
    const Space *space = study->spec->space;
    if (point != POINT_AS_IS && cost > 0)
        g_array_append_vals(
            samples, &(EffectSample){grid_place(space->axes, space->n_axes, point), cost}, 1);
}

/* The points that were tried, from the lowest cost up. */
static GArray *sample_points(const Study *study)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(EffectSample));
    g_autoptr(GPtrArray) ranked = scores_by_cost(&study->scores);
    for (guint i = 0; i < ranked->len; i++) {
        const PointScore *score = ranked->pdata[i];
        add_sample(samples, study, score->point, score->cost);
    }
    return samples;
}

static GArray *sample_trials(const Study *study)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(EffectSample));
    size_t i = 0;
    const json_t *trial = NULL;
    json_array_foreach (study->trials, i, trial) {
        if (score_is_sound(scores_find(&study->scores, trial_point(trial))) &&
            !trial_has(trial, "role", ROLE_PROFILE))
            add_sample(samples, study, trial_point(trial),
                       tune_spec_cost(study->spec, json_get_number(trial, "energy_j"),
                                      json_get_number(trial, "time_s")));
    }
    return samples;
}

/* How many of some samples have each level of an axis. */
static int *count_levels(const Space *space, int axis, const GArray *samples, guint first, guint n)
{
    int *counts = g_new0(int, space->axes[axis].n_levels);
    for (guint i = first; i < first + n; i++)
        counts[g_array_index(samples, EffectSample, i).place.levels[axis]]++;
    return counts;
}

static void add_terms(GArray *terms, const Space *space, int axis, const GArray *samples,
                      gboolean prefers_trend)
{
    g_autofree int *counts = count_levels(space, axis, samples, 0, samples->len);
    int lowest = -1, highest = -1, n_seen = 0, base = space_default_level(space, axis);
    for (int level = 0; level < space->axes[axis].n_levels; level++) {
        if (counts[level]) {
            lowest = n_seen++ ? lowest : level;
            highest = level;
        }
    }
    if (n_seen > 2 && space->axes[axis].is_ordered && (prefers_trend || n_seen > MAX_CONTRASTS)) {
        g_array_append_vals(
            terms, &(Term){.axis = axis, .base = lowest, .level = highest, .is_trend = TRUE}, 1);
        return;
    }
    base = base >= 0 && counts[base] ? base : lowest;
    for (int level = lowest; n_seen > 1 && n_seen <= MAX_CONTRASTS && level <= highest; level++) {
        if (counts[level] && level != base)
            g_array_append_vals(terms, &(Term){.axis = axis, .base = base, .level = level}, 1);
    }
}

static Regression *fit_terms(const GArray *samples, const GArray *terms)
{
    g_autofree double *x = g_new(double, (size_t)samples->len * terms->len),
                      *y = g_new(double, samples->len);
    for (guint i = 0; i < samples->len; i++) {
        const EffectSample *sample = &g_array_index(samples, EffectSample, i);
        y[i] = log(sample->cost);
        for (guint t = 0; t < terms->len; t++) {
            const Term *term = &g_array_index(terms, Term, t);
            int level = sample->place.levels[term->axis];
            x[i * terms->len + t] = term->is_trend
                                        ? (double)(level - term->base) / (term->level - term->base)
                                        : level == term->level;
        }
    }
    return regression_fit(samples->len, terms->len, x, y, NULL);
}

static void insert_by(json_t *rows, json_t *row, double (*rank)(const json_t *))
{
    size_t at = 0;
    while (at < json_array_size(rows) && rank(json_array_get(rows, at)) >= rank(row))
        at++;
    json_array_insert_new(rows, at, row);
}

static double size_of_effect(const json_t *effect)
{
    return fabs(log1p(json_get_number(effect, "change_percent") / 100));
}

static json_t *estimate(const Space *space, const GArray *samples, gboolean prefers_trend)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(Term));
    for (int axis = 0; axis < space->n_axes; axis++)
        add_terms(terms, space, axis, samples, prefers_trend);
    if (terms->len == 0 || samples->len < terms->len + 1 + LEAST_FREEDOM)
        return NULL;
    g_autofree Regression *fit = fit_terms(samples, terms);
    g_autoptr(json_t) effects = json_array();
    for (guint t = 0; fit && t < terms->len; t++) {
        const Term *term = &g_array_index(terms, Term, t);
        const Coefficient *slope = &fit->slopes[t];
        if (slope->is_omitted) /* another term would get the credit for it */
            return NULL;
        insert_by(effects,
                  json_pack("{ss so so sf s[ff] sb}", "dimension",
                            space_axis_name(space, term->axis), "level",
                            space_label(space_level(space, term->axis, term->level)), "against",
                            space_label(space_level(space, term->axis, term->base)),
                            "change_percent", 100 * expm1(slope->estimate), "range_percent",
                            100 * expm1(slope->estimate - slope->margin),
                            100 * expm1(slope->estimate + slope->margin), "stands_out",
                            slope->p_value < CHANGE_FALSE_ALARMS),
                  size_of_effect);
    }
    return fit ? g_steal_pointer(&effects) : NULL;
}

/* Repeats of a point do not reveal the model's own error, so they count as separate observations
 * only when there are too few points. */
json_t *effects_estimate(const Study *study)
{
    g_autoptr(GArray) points = sample_points(study), trials = sample_trials(study);
    json_t *effects = estimate(study->spec->space, points, FALSE);
    effects = effects ? effects : estimate(study->spec->space, trials, FALSE);
    return effects ? effects : estimate(study->spec->space, points, TRUE);
}

static double excess_share(const json_t *feature)
{
    return json_get_number(feature, "percent") - json_get_number(feature, "overall_percent");
}

static json_t *frequent_among(const Space *space, const GArray *samples, guint first, guint n)
{
    json_t *features = json_array();
    for (int axis = 0; axis < space->n_axes; axis++) {
        g_autofree int *own = count_levels(space, axis, samples, first, n);
        g_autofree int *all = count_levels(space, axis, samples, 0, samples->len);
        for (int level = 0; level < space->axes[axis].n_levels; level++) {
            if (own[level] < 2 || own[level] * samples->len <= all[level] * n)
                continue;
            insert_by(features,
                      json_pack("{ss so sf sf}", "dimension", space_axis_name(space, axis), "level",
                                space_label(space_level(space, axis, level)), "percent",
                                100.0 * own[level] / n, "overall_percent",
                                100.0 * all[level] / samples->len),
                      excess_share);
            json_array_remove(features, N_FREQUENT);
        }
    }
    return features;
}

json_t *effects_frequent(const Study *study)
{
    const Space *space = study->spec->space;
    g_autoptr(GArray) points = sample_points(study);
    guint n = (guint)round(TAIL * points->len);
    gboolean is_fair = study->spec->method != METHOD_GUIDED || points->len == space_size(space);
    if (!is_fair || points->len < LEAST_POINTS)
        return NULL;
    return json_pack("{so so}", "best", frequent_among(space, points, 0, n), "worst",
                     frequent_among(space, points, points->len - n, n));
}
