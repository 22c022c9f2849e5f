#include "job/tune/scores.h"

#include "job/tune/trial.h"

Scores scores_new(void)
{
    return (Scores){g_hash_table_new(g_int64_hash, g_int64_equal),
                    g_ptr_array_new_with_free_func(g_free)};
}

void scores_clear(Scores *scores)
{
    g_clear_pointer(&scores->by_point, g_hash_table_unref);
    g_clear_pointer(&scores->all, g_ptr_array_unref);
}

PointScore *scores_find(const Scores *scores, GridPoint point)
{
    return g_hash_table_lookup(scores->by_point, &point);
}

void scores_add(Scores *scores, const TuneSpec *spec, json_t *trial)
{
    PointScore *score = scores_find(scores, trial_point(trial));
    if (!score) {
        score = g_new0(PointScore, 1);
        score->point = trial_point(trial);
        g_hash_table_insert(scores->by_point, &score->point, score);
        g_ptr_array_add(scores->all, score);
    }
    score->is_out |= !trial_is_ok(trial);
    if (!trial_is_ok(trial))
        return;
    if (trial_has(trial, "role", ROLE_PROFILE)) {
        score->profile = trial;
        return;
    }
    double time_s = json_get_number(trial, "time_s"), energy_j = json_get_number(trial, "energy_j");
    score->trial = trial;
    score->n_ok++;
    score->time_s += (time_s - score->time_s) / score->n_ok;
    score->energy_j += (energy_j - score->energy_j) / score->n_ok;
    score->cost += (tune_spec_cost(spec, energy_j, time_s) - score->cost) / score->n_ok;
    scores->slowest_s = MAX(scores->slowest_s, time_s);
}

static int by_member(gconstpointer a, gconstpointer b, gpointer offset)
{
    double x = G_STRUCT_MEMBER(double, *(PointScore *const *)a, GPOINTER_TO_SIZE(offset));
    double y = G_STRUCT_MEMBER(double, *(PointScore *const *)b, GPOINTER_TO_SIZE(offset));
    return (x > y) - (x < y);
}

static GPtrArray *sorted(const Scores *scores, size_t offset)
{
    GPtrArray *sound = g_ptr_array_new();
    for (guint i = 0; i < scores->all->len; i++) {
        if (score_is_sound(scores->all->pdata[i]))
            g_ptr_array_add(sound, scores->all->pdata[i]);
    }
    g_ptr_array_sort_with_data(sound, by_member, GSIZE_TO_POINTER(offset));
    return sound;
}

GPtrArray *scores_by_cost(const Scores *scores)
{
    return sorted(scores, offsetof(PointScore, cost));
}

GPtrArray *scores_by_time(const Scores *scores)
{
    return sorted(scores, offsetof(PointScore, time_s));
}
