#include "runs/report/traces.h"

#include <string.h>

#include "meter/breakdown.h"
#include "runs/store/record.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

static int64_t start_us(const StoredRun *run, size_t part)
{
    return (int64_t)json_get_number(json_array_get(run->records, part), "start_unix_us");
}

StoredRun *stored_run_open(const char *folder, GError **error)
{
    json_t *summary = summary_load(folder, error);
    if (!summary)
        return NULL;
    StoredRun *run = g_new(StoredRun, 1);
    *run = (StoredRun){.folder = g_strdup(folder),
                       .summary = summary,
                       .figures = figures_read(summary),
                       .records = json_array(),
                       .stems = g_ptr_array_new_with_free_func(g_free)};
    /* The summary has flagged any record that cannot be read. */
    g_auto(GStrv) stems = store_list_nodes(folder);
    for (char **stem = stems; *stem; stem++) {
        if (json_array_append_new(run->records, record_load(folder, *stem, NULL)) == 0)
            g_ptr_array_add(run->stems, g_strdup(*stem));
    }
    run->n_parts = run->stems->len;
    run->start_unix_s = (double)start_us(run, 0) / 1e6;
    return run;
}

void stored_run_free(StoredRun *run)
{
    g_free(run->folder);
    json_decref(run->summary);
    json_decref(run->records);
    g_ptr_array_unref(run->stems);
    g_free(run);
}

const char *stored_run_node(const StoredRun *run, size_t part)
{
    return json_get_string(json_array_get(run->records, part), "node", "");
}

/* As in the summary, every node starts at zero, and only its later parts go by its clock. */
static int64_t offset_us(const StoredRun *run, size_t part)
{
    size_t first = strchr(run->stems->pdata[part], '~') ? 0 : part;
    while (strcmp(stored_run_node(run, first), stored_run_node(run, part)) != 0)
        first++;
    return MAX(0, start_us(run, part) - start_us(run, first));
}

double stored_run_end_s(const StoredRun *run, size_t part)
{
    return (double)offset_us(run, part) / 1e6 +
           fmax(figures_read(json_array_get(run->records, part)).time_s, 0);
}

TraceWalk *trace_walk_new(const StoredRun *run, size_t part, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/%s.csv", run->folder, (char *)run->stems->pdata[part]);
    TraceReader *reader = trace_reader_open(path, error);
    if (!reader)
        return NULL;
    TraceWalk *walk = g_new(TraceWalk, 1);
    *walk = (TraceWalk){.channels = record_channels(json_array_get(run->records, part)),
                        .reader = reader};
    walk->to_us = walk->offset_us = offset_us(run, part);
    walk->columns = g_new(int, walk->channels->len);
    walk->channels_uj = g_new0(double, walk->channels->len);
    walk->totals_uj = g_new0(double, walk->channels->len);
    for (guint i = 0; i < walk->channels->len; i++) {
        g_autofree char *name = record_channel_column(channel_at(walk->channels, i));
        walk->columns[i] = trace_reader_find(reader, name);
    }
    for (Component component = 0; component < N_COMPONENTS; component++) {
        g_autofree char *name = record_job_column(component);
        walk->job_columns[component] = trace_reader_find(reader, name);
    }
    return walk;
}

void trace_walk_free(TraceWalk *walk)
{
    g_array_unref(walk->channels);
    trace_reader_free(walk->reader);
    g_free(walk->columns);
    g_free(walk->channels_uj);
    g_free(walk->totals_uj);
    g_free(walk);
}

static double cell(const TraceWalk *walk, int column, double fallback)
{
    return column < 0 || walk->row[column] == TRACE_ABSENT ? fallback : (double)walk->row[column];
}

gboolean trace_walk_next(TraceWalk *walk)
{
    do {
        if (!(walk->row = trace_reader_next(walk->reader)))
            return FALSE;
    } while (walk->row[0] <= walk->to_us - walk->offset_us);
    walk->from_us = walk->to_us;
    walk->to_us = walk->row[0] + walk->offset_us;

    for (guint i = 0; i < walk->channels->len; i++) {
        double total_uj = cell(walk, walk->columns[i], walk->totals_uj[i]);
        walk->channels_uj[i] = total_uj - walk->totals_uj[i];
        walk->totals_uj[i] = total_uj;
    }
    double totals_uj[N_COMPONENTS], job_total_uj = 0;
    breakdown_split(walk->channels, walk->totals_uj, totals_uj);
    for (Component component = 0; component < N_COMPONENTS; component++) {
        walk->components_uj[component] =
            totals_uj[component] - walk->component_totals_uj[component];
        walk->component_totals_uj[component] = totals_uj[component];
        job_total_uj += cell(walk, walk->job_columns[component], 0);
    }
    walk->job_uj = job_total_uj - walk->job_total_uj;
    walk->job_total_uj = job_total_uj;
    return TRUE;
}

gboolean stored_run_energy_at(const StoredRun *run, const double *times_s, size_t n,
                              double *energy_j, GError **error)
{
    memset(energy_j, 0, n * sizeof *energy_j);
    for (size_t part = 0; part < run->n_parts; part++) {
        g_autoptr(TraceWalk) walk = trace_walk_new(run, part, error);
        if (!walk)
            return FALSE;
        size_t i = 0;
        while (i < n && trace_walk_next(walk)) {
            for (; i < n && times_s[i] * 1e6 <= (double)walk->to_us; i++) {
                double left = ((double)walk->to_us - times_s[i] * 1e6) /
                              (double)(walk->to_us - walk->from_us);
                energy_j[i] += (walk->job_total_uj - MIN(left, 1) * walk->job_uj) / 1e6;
            }
        }
        for (; i < n; i++)
            energy_j[i] += walk->job_total_uj / 1e6;
    }
    return TRUE;
}
