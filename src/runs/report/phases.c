#include "runs/report/phases.h"

#include <math.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/quantity.h"

#define OUTSIDE "(no phase)"

typedef struct {
    double from_s, to_s;
} TimeSpan;

/* The times at which any phase starts or ends, and what lies between each and the next. */
typedef struct {
    double *edges_s;
    size_t n;
    double *used_j; /* up to each edge */
    int *n_active;
} PhaseEdges;

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double element(const json_t *array, size_t index)
{
    return json_number_value(json_array_get(array, index));
}

/* A Unix time as a double is good to about a microsecond. */
static double since(double unix_s, double start_s)
{
    return round((unix_s - start_s) * 1e6) / 1e6;
}

/* A phase runs while any of its tasks does. What lies outside the run adds to `lost_s`. */
static GArray *unite(const json_t *spans, double start_s, double time_s, double *lost_s)
{
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(TimeSpan));
    for (size_t i = 0; i < json_array_size(spans); i++) {
        const json_t *pair = json_array_get(spans, i);
        TimeSpan span = {since(element(pair, 0), start_s), since(element(pair, 1), start_s)};
        *lost_s = fmax(*lost_s, fmax(-span.from_s, span.to_s - time_s));
        if (span.to_s >= 0 && span.from_s <= time_s)
            g_array_append_vals(sorted, &(TimeSpan){fmax(span.from_s, 0), fmin(span.to_s, time_s)},
                                1);
    }
    g_array_sort(sorted, compare_times);
    GArray *united = g_array_new(FALSE, FALSE, sizeof(TimeSpan));
    for (guint i = 0; i < sorted->len; i++) {
        TimeSpan span = g_array_index(sorted, TimeSpan, i);
        TimeSpan *last = united->len ? &g_array_index(united, TimeSpan, united->len - 1) : NULL;
        if (last && span.from_s <= last->to_s)
            last->to_s = fmax(last->to_s, span.to_s);
        else
            g_array_append_val(united, span);
    }
    return united;
}

static size_t cut_at(const PhaseEdges *cuts, double time_s)
{
    const double *edge = bsearch(&time_s, cuts->edges_s, cuts->n, sizeof time_s, compare_times);
    return (size_t)(edge - cuts->edges_s);
}

static PhaseEdges cuts_new(const GPtrArray *phases, TimeSpan job, double time_s)
{
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(double));
    g_array_append_vals(edges, ((double[]){0, job.from_s, job.to_s, time_s}), 4);
    for (guint i = 0; i < phases->len; i++) {
        const GArray *spans = phases->pdata[i];
        g_array_append_vals(edges, spans->data, 2 * spans->len);
    }
    g_array_sort(edges, compare_times);
    guint n = edges->len;
    PhaseEdges cuts = {.edges_s = (double *)g_array_free(edges, FALSE),
                       .n = 1,
                       .used_j = g_new0(double, n),
                       .n_active = g_new0(int, n)};
    for (guint i = 1; i < n; i++) {
        if (cuts.edges_s[i] > cuts.edges_s[cuts.n - 1])
            cuts.edges_s[cuts.n++] = cuts.edges_s[i];
    }
    for (guint i = 0; i < phases->len; i++) {
        const GArray *spans = phases->pdata[i];
        for (const TimeSpan *span = (TimeSpan *)spans->data;
             span < (TimeSpan *)spans->data + spans->len; span++) {
            for (size_t cut = cut_at(&cuts, span->from_s); cuts.edges_s[cut] < span->to_s; cut++)
                cuts.n_active[cut]++;
        }
    }
    return cuts;
}

static void cuts_clear(PhaseEdges *cuts)
{
    g_free(cuts->edges_s);
    g_free(cuts->used_j);
    g_free(cuts->n_active);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PhaseEdges, cuts_clear)

static json_t *describe(const char *name, const GArray *spans, const PhaseEdges *cuts,
                        gboolean has_energy)
{
    double time_s = 0, overlap_s = 0, energy_j = 0, own_j = 0;
    json_t *pairs = json_array();
    for (guint i = 0; i < spans->len; i++) {
        TimeSpan span = g_array_index(spans, TimeSpan, i);
        json_array_append_new(pairs, json_pack("[ff]", span.from_s, span.to_s));
        for (size_t cut = cut_at(cuts, span.from_s); cuts->edges_s[cut] < span.to_s; cut++) {
            double length_s = cuts->edges_s[cut + 1] - cuts->edges_s[cut];
            double used_j = cuts->used_j[cut + 1] - cuts->used_j[cut];
            time_s += length_s;
            overlap_s += cuts->n_active[cut] > 1 ? length_s : 0;
            energy_j += used_j;
            own_j += used_j / MAX(cuts->n_active[cut], 1);
        }
    }
    json_t *phase = json_pack("{ss sf sf}", "name", name, "time_s", since(time_s, 0), "overlap_s",
                              since(overlap_s, 0));
    if (has_energy) {
        json_object_set_new(phase, "energy_j", json_real(energy_j));
        json_object_set_new(phase, "own_energy_j", json_real(own_j));
        json_object_set_new(phase, "power_w", json_real(energy_j / time_s));
    }
    json_object_set_new(phase, "spans_s", pairs);
    return phase;
}

static json_t *describe_outside(const PhaseEdges *cuts)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(TimeSpan));
    for (size_t cut = 0; cut + 1 < cuts->n; cut++) {
        if (cuts->n_active[cut] == 0)
            g_array_append_vals(spans, &cuts->edges_s[cut], 1);
    }
    json_t *phase = spans->len ? describe(OUTSIDE, spans, cuts, TRUE) : NULL;
    json_object_del(phase, "spans_s");
    return phase;
}

static TimeSpan extent_of(json_t *spans)
{
    TimeSpan all = {INFINITY, -INFINITY};
    const char *name = NULL;
    const json_t *own = NULL;
    json_object_foreach (spans, name, own) {
        for (size_t i = 0; i < json_array_size(own); i++)
            all = (TimeSpan){fmin(all.from_s, element(json_array_get(own, i), 0)),
                             fmax(all.to_s, element(json_array_get(own, i), 1))};
    }
    return all;
}

json_t *phases_measure(const StoredRun *run, json_t *spans, json_t *params, GError **error)
{
    TimeSpan extent = extent_of(spans);
    double start_s = run ? run->start_unix_s : extent.from_s, lost_s = 0;
    double time_s = run ? run->figures.time_s : since(extent.to_s, start_s);
    if (run && (extent.to_s <= start_s || extent.from_s >= start_s + time_s)) {
        error_input(error,
                    "the job ran %s %s the run did (check the run, its clock and --timezone)",
                    quantity_format(fabs(extent.from_s - start_s), UNIT_S).text,
                    extent.from_s < start_s ? "before" : "after");
        return NULL;
    }
    g_autoptr(GPtrArray) phases = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    const char *name = NULL;
    const json_t *own = NULL;
    json_object_foreach (spans, name, own)
        g_ptr_array_add(phases, unite(own, start_s, time_s, &lost_s));

    double job_from_s = since(json_get_number(params, "job_start_unix_s"), start_s);
    double job_to_s = job_from_s + json_get_number(params, "job_duration_s");
    TimeSpan job = {CLAMP(job_from_s, 0, time_s), CLAMP(job_to_s, 0, time_s)};
    g_auto(PhaseEdges) cuts = cuts_new(phases, job, time_s);
    if (run && !stored_run_energy_at(run, cuts.edges_s, cuts.n, cuts.used_j, error))
        return NULL;

    json_t *rows = json_array(), *flags = json_array();
    guint i = 0;
    json_object_foreach (spans, name, own) {
        const GArray *united = phases->pdata[i++];
        if (united->len > 0)
            json_array_append_new(rows, describe(name, united, &cuts, run != NULL));
    }
    if (run) {
        json_array_append_new(rows, describe_outside(&cuts));
        double job_j =
            cuts.used_j[cut_at(&cuts, job.to_s)] - cuts.used_j[cut_at(&cuts, job.from_s)];
        json_object_set_new(params, "job_power_w", json_real(job_j / (job.to_s - job.from_s)));
    }
    if (lost_s > 0)
        flag_add(flags, FLAG_PHASES_CUT,
                 "the job's phases reach %s beyond the run, and are cut short",
                 quantity_format(lost_s, UNIT_S).text);
    return json_pack("{si so sO* so}", "format", 1, "phases", rows, "params", params, "flags",
                     flags);
}
