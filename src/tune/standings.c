#include "tune/standings.h"

#include "tune/trial.h"

Standings standings_new(void)
{
    return (Standings){g_hash_table_new(g_int64_hash, g_int64_equal),
                       g_ptr_array_new_with_free_func(g_free)};
}

void standings_clear(Standings *standings)
{
    g_clear_pointer(&standings->by_point, g_hash_table_unref);
    g_clear_pointer(&standings->all, g_ptr_array_unref);
}

Standing *standings_find(const Standings *standings, GridPoint point)
{
    return g_hash_table_lookup(standings->by_point, &point);
}

void standings_add(Standings *standings, const Brief *brief, json_t *trial)
{
    Standing *standing = standings_find(standings, trial_point(trial));
    if (!standing) {
        standing = g_new0(Standing, 1);
        standing->point = trial_point(trial);
        g_hash_table_insert(standings->by_point, &standing->point, standing);
        g_ptr_array_add(standings->all, standing);
    }
    standing->is_out |= !trial_is_ok(trial);
    if (!trial_is_ok(trial))
        return;
    if (trial_has(trial, "role", ROLE_PROFILE)) {
        standing->profile = trial;
        return;
    }
    double time_s = json_get_number(trial, "time_s"), energy_j = json_get_number(trial, "energy_j");
    standing->trial = trial;
    standing->n_ok++;
    standing->time_s += (time_s - standing->time_s) / standing->n_ok;
    standing->energy_j += (energy_j - standing->energy_j) / standing->n_ok;
    standing->cost += (brief_cost(brief, energy_j, time_s) - standing->cost) / standing->n_ok;
    standings->slowest_s = MAX(standings->slowest_s, time_s);
}

static int by_member(gconstpointer a, gconstpointer b, gpointer offset)
{
    double x = G_STRUCT_MEMBER(double, *(Standing *const *)a, GPOINTER_TO_SIZE(offset));
    double y = G_STRUCT_MEMBER(double, *(Standing *const *)b, GPOINTER_TO_SIZE(offset));
    return (x > y) - (x < y);
}

static GPtrArray *sorted(const Standings *standings, size_t offset)
{
    GPtrArray *sound = g_ptr_array_new();
    for (guint i = 0; i < standings->all->len; i++) {
        if (standing_is_sound(standings->all->pdata[i]))
            g_ptr_array_add(sound, standings->all->pdata[i]);
    }
    g_ptr_array_sort_with_data(sound, by_member, GSIZE_TO_POINTER(offset));
    return sound;
}

GPtrArray *standings_by_cost(const Standings *standings)
{
    return sorted(standings, offsetof(Standing, cost));
}

GPtrArray *standings_by_time(const Standings *standings)
{
    return sorted(standings, offsetof(Standing, time_s));
}
