#include "profile/explain/explain.h"

#include <math.h>

#include "profile/explain/region_rows.h"

enum {
    TIMELINE_STEPS = 120,
    TIMELINE_ROWS = 7,
};

#define rank_time_at(profile, i) (&g_array_index((profile)->rank_times, RankTime, i))

static json_t *explain_rank(const StateEnergy *energy, int rank, const double *shares_s)
{
    const Profile *profile = energy->profile;
    double time_s = 0, wait_s = 0, other_s = 0, energy_j = 0, wait_j = 0;
    g_autoptr(GArray) all = states_new(), waits = states_new();
    for (guint i = 0; i < profile->rank_times->len; i++) {
        const RankTime *time = rank_time_at(profile, i);
        if (time->rank != rank || time->share_s <= 0)
            continue;
        StateKind kind = profile_at(profile, time->state)->kind;
        double part_j = energy->energy->amount[time->state] * time->share_s / shares_s[time->state];
        time_s += time->share_s;
        energy_j += part_j;
        g_array_append_val(all, time->state);
        other_s += kind == STATE_MPI_CALL ? time->thread_s : 0;
        if (kind == STATE_MPI_WAIT) {
            wait_s += time->thread_s;
            wait_j += part_j;
            g_array_append_val(waits, time->state);
        }
    }
    /* Ranks in the same state are assumed to draw the same power, so each gets that state's
     * relative range. */
    Portion total = state_energy_energy(energy, all), wait = state_energy_energy(energy, waits);
    double of_total = total.value > 0 ? energy_j / total.value : 0;
    double of_wait = wait.value > 0 ? wait_j / wait.value : 0;
    double margin_j = (wait.high - wait.low) / 2 * fabs(of_wait - of_total);
    return json_pack("{si sf sf sf sf s[ff] sf s[ff]}", "rank", rank, "compute_s",
                     MAX(time_s - wait_s - other_s, 0), "wait_s", wait_s, "other_mpi_s", other_s,
                     "energy_j", energy_j, "range_j",
                     MAX(MIN(total.low * of_total, energy_j - margin_j), 0),
                     MAX(total.high * of_total, energy_j + margin_j), "wait_energy_j", wait_j,
                     "wait_range_j", wait.low * of_wait, wait.high * of_wait);
}

static json_t *explain_ranks(const StateEnergy *energy)
{
    const Profile *profile = energy->profile;
    g_autofree double *shares_s = g_new0(double, profile->states->len);
    gboolean has_mpi = FALSE;
    for (guint i = 0; i < profile->rank_times->len; i++) {
        const RankTime *time = rank_time_at(profile, i);
        shares_s[time->state] += MAX(time->share_s, 0);
        has_mpi |= profile_at(profile, time->state)->kind >= STATE_MPI_WAIT;
    }
    json_t *ranks = json_array();
    for (guint i = 0; has_mpi && i < profile->rank_times->len; i++) {
        if (rank_time_at(profile, i)->state == PROFILE_COMPUTE) /* once for each rank */
            json_array_append_new(ranks,
                                  explain_rank(energy, rank_time_at(profile, i)->rank, shares_s));
    }
    return ranks;
}

/* The part of each step of the timeline for which some states held the node. */
static json_t *parts_over_time(const Profile *profile, const GArray *states, guint steps,
                               double step_s)
{
    g_autofree gboolean *is_wanted = g_new0(gboolean, profile->states->len);
    for (guint i = 0; i < states->len; i++)
        is_wanted[g_array_index(states, guint, i)] = TRUE;
    double parts[TIMELINE_STEPS] = {0};
    const double *time_s = (double *)profile->time_s->data;
    for (guint w = 0, i = 0; w + 1 < profile->time_s->len; w++) {
        double part = 0;
        for (; i < g_array_index(profile->first, uint32_t, w + 1); i++) {
            StatePart presence = g_array_index(profile->presences, StatePart, i);
            part += is_wanted[presence.state] ? presence.part : 0;
        }
        double from = time_s[w] / step_s, to = time_s[w + 1] / step_s;
        for (guint step = (guint)from; step < steps && step < to; step++)
            parts[step] += part * (MIN(to, step + 1) - MAX(from, step));
    }
    json_t *percents = json_array();
    for (guint step = 0; step < steps; step++)
        json_array_append_new(percents, json_integer(lround(100 * parts[step])));
    return percents;
}

static int by_falling_own_energy(gconstpointer a, gconstpointer b)
{
    double difference = json_get_number((*(RegionRow **)b)->json, "self_energy_j") -
                        json_get_number((*(RegionRow **)a)->json, "self_energy_j");
    return (difference > 0) - (difference < 0);
}

static json_t *explain_timeline(const Profile *profile, GPtrArray *rows)
{
    guint windows = profile->time_s->len - 1;
    guint steps = MIN(4 * windows, TIMELINE_STEPS);
    double step_s = g_array_index(profile->time_s, double, windows) / MAX(steps, 1);
    json_t *lanes = json_array();
    g_ptr_array_sort(rows, by_falling_own_energy);
    for (guint i = 0; i < MIN(rows->len, TIMELINE_ROWS); i++) {
        const RegionRow *row = rows->pdata[i];
        json_array_append_new(
            lanes, json_pack("{sO sO sf so}", "name", json_object_get(row->json, "name"), "kind",
                             json_object_get(row->json, "kind"), "step_s", step_s, "percent",
                             parts_over_time(profile, row->own, steps, step_s)));
    }
    return lanes;
}

json_t *explain_profile(const Profile *profile)
{
    g_autoptr(StateEnergy) energy = state_energy_new(profile);
    g_autoptr(Symbols) symbols = symbols_new();
    g_autoptr(GPtrArray) rows = region_rows_new(energy, symbols);
    json_t *regions = json_array();
    for (guint i = 0; i < rows->len; i++)
        json_array_append(regions, ((RegionRow *)rows->pdata[i])->json);
    g_autoptr(GArray) all = states_new();
    for (guint state = 0; state < profile->states->len; state++)
        g_array_append_val(all, state);
    return json_pack("{so s{so so so}}", "regions", regions, "profile", "intervals",
                     region_rows_intervals(energy, all), "ranks", explain_ranks(energy), "timeline",
                     explain_timeline(profile, rows));
}
