#include "profile/findings.h"

#include <string.h>

/* Less waiting than this part of the energy is not worth a sentence. */
#define NOTABLE 0.01

static gboolean is_waiting(const json_t *row)
{
    return json_is_true(json_object_get(row, "waiting"));
}

/* The row with the most energy of its own, of those that wait or of those that do not. */
static const json_t *largest(const json_t *regions, gboolean waiting)
{
    const json_t *best = NULL;
    size_t i;
    json_t *row;
    json_array_foreach (regions, i, row) {
        if (is_waiting(row) == waiting &&
            json_get_number(row, "self_energy_j") > json_get_number(best, "self_energy_j"))
            best = row;
    }
    return best;
}

static char *activity(const json_t *row)
{
    static const char *const PHRASES[][2] = {
        {"omp-barrier", "waiting at the barrier in"},
        {"omp-lock", "waiting for the lock in"},
        {"omp-task-wait", "waiting for tasks in"},
        {"omp-task-create", "creating the tasks in"},
        {"omp-task", "the tasks in"},
        {"omp-parallel", "the parallel region in"},
    };
    const char *kind = json_get_string(row, "kind", ""), *name = json_get_string(row, "name", "");
    for (guint i = 0; i < G_N_ELEMENTS(PHRASES); i++) {
        if (strcmp(kind, PHRASES[i][0]) != 0)
            continue;
        const char *place = json_object_get(row, "file") ? json_get_string(row, "place", name)
                                                         : json_get_string(row, "function", NULL);
        return g_strconcat(PHRASES[i][1], " ", place ? place : json_get_string(row, "place", name),
                           NULL);
    }
    if (strcmp(kind, "user") == 0)
        return g_strdup_printf("'%s'", name);
    return g_strconcat(is_waiting(row) ? "waiting in " : "", name, NULL);
}

static void add_sentence(json_t *findings, const json_t *row, double total_j)
{
    g_autofree char *what = activity(row);
    g_autofree char *sentence = g_strdup_printf(
        "%.0f%% of the energy went to %s%s.", 100 * json_get_number(row, "energy_j") / total_j,
        what, json_object_get(row, "split") ? ", going by its share of the time" : "");
    json_array_append_new(findings, json_string(sentence));
}

json_t *findings_of(const json_t *regions, const RegionTotals *totals)
{
    double total_j = totals->job_energy_j;
    json_t *findings = json_array();
    const json_t *wait = largest(regions, TRUE), *work = largest(regions, FALSE);
    if (total_j <= 0)
        return findings;
    if (json_get_number(wait, "energy_j") >= NOTABLE * total_j)
        add_sentence(findings, wait, total_j);

    double waiting_j = 0;
    size_t i;
    json_t *row;
    json_array_foreach (regions, i, row)
        waiting_j += is_waiting(row) ? json_get_number(row, "self_energy_j") : 0;
    if (waiting_j - json_get_number(wait, "energy_j") >= NOTABLE * total_j)
        json_array_append_new(
            findings, json_sprintf("Waiting of all kinds took %.0f%%.", 100 * waiting_j / total_j));
    if (work)
        add_sentence(findings, work, total_j);

    if (totals->cpu_is_estimated)
        json_array_append_new(findings,
                              json_string("The processor's power is estimated, so this split "
                                          "follows from the model, which sees only CPU time."));
    return findings;
}
