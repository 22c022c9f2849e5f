#include "report/export.h"

#include <math.h>

#include "report/activity.h"
#include "report/export_rows.h"
#include "report/grid.h"
#include "table/writer.h"

#define SUM_STEPS 10000
#define LEAST_SUM_STEP_US 20000

/* A channel that adds to a strand. */
typedef struct {
    guint strand, channel;
} Link;

static GArray *link_channels(const GArray *strands, const GArray *channels)
{
    GArray *links = g_array_new(FALSE, FALSE, sizeof(Link));
    for (Link link = {0}; link.strand < strands->len; link.strand++) {
        const Strand *strand = &g_array_index(strands, Strand, link.strand);
        for (link.channel = 0; strand->part && link.channel < channels->len; link.channel++) {
            if (strand_has_channel(strand, channels, link.channel))
                g_array_append_val(links, link);
        }
    }
    return links;
}

/* Into the grid if there is one, and else straight into rows. */
static void export_part(TraceWalk *walk, const GArray *strands, Grid *grid, Rows *rows)
{
    g_autoptr(GArray) links = link_channels(strands, walk->channels);
    g_autofree double *energy_uj = g_new0(double, strands->len);
    while (trace_walk_next(walk)) {
        for (guint i = 0; i < strands->len; i++) {
            const Strand *strand = &g_array_index(strands, Strand, i);
            energy_uj[i] = strand->part ? 0 : walk->components_uj[strand->component];
        }
        for (guint i = 0; i < links->len; i++) {
            Link link = g_array_index(links, Link, i);
            energy_uj[link.strand] += walk->channels_uj[link.channel];
        }
        if (grid)
            grid_add(grid, walk->from_us, walk->to_us, energy_uj);
        else
            rows_add(rows, walk->from_us, walk->to_us, energy_uj);
    }
}

static gboolean export_bundle(const StoredRun *run, const Bundle *bundle, int64_t step_us,
                              Rows *rows, GError **error)
{
    int64_t end_us = (int64_t)(bundle->time_s * 1e6);
    if (!step_us && bundle->parts->len > 1)
        step_us = grid_round_step_us((int64_t)(json_get_number(run->summary, "time_s") * 1e6),
                                     LEAST_SUM_STEP_US, SUM_STEPS);
    if (step_us && !grid_check_size(end_us, step_us, bundle->strands->len, error))
        return FALSE;
    g_autoptr(Grid) grid = step_us ? grid_new(end_us, step_us, bundle->strands->len) : NULL;
    for (guint i = 0; i < bundle->parts->len; i++) {
        g_autoptr(TraceWalk) walk =
            trace_walk_new(run, g_array_index(bundle->parts, size_t, i), error);
        if (!walk)
            return FALSE;
        export_part(walk, bundle->strands, grid, rows);
    }
    for (size_t step = 0; grid && step < grid->n_steps; step++)
        rows_add(rows, (int64_t)step * step_us, grid_step_end_us(grid, step),
                 grid->energy_uj + step * grid->n_columns);
    return TRUE;
}

/* A server's process in Perfetto has a counter for each series of its activity. */
static gboolean add_activity(const StoredRun *run, const Bundle *bundle, const GPtrArray *names,
                             int64_t step_us, Rows *rows, GError **error)
{
    if (!names || names->len == 0 ||
        g_array_index(bundle->strands, Strand, 0).level != LEVEL_SERVER)
        return TRUE;
    g_autoptr(ActivityGrid) grid = activity_grid_of(run, bundle, names, step_us, error);
    for (size_t step = 0; grid && step < grid->sums->n_steps; step++) {
        for (guint name = 0; name < names->len; name++)
            rows_add_counter(rows, names->pdata[name], (int64_t)step * grid->sums->step_us,
                             activity_grid_mean(grid, step, name));
    }
    return grid != NULL;
}

gboolean export_traces(const StoredRun *run, const GPtrArray *bundles, const ExportOptions *options,
                       GError **error)
{
    Rows *rows = rows_open(run, options);
    g_autoptr(GPtrArray) names =
        options->format == EXPORT_PERFETTO ? activity_names(run, TRUE) : NULL;
    gboolean is_sound = TRUE;
    for (guint i = 0; is_sound && i < bundles->len && !ferror(options->stream); i++) {
        is_sound = rows_begin_bundle(rows, bundles->pdata[i], error) &&
                   export_bundle(run, bundles->pdata[i], options->interval_us, rows, error) &&
                   add_activity(run, bundles->pdata[i], names, options->interval_us, rows, error);
        is_sound &= rows_end_bundle(rows, is_sound ? error : NULL);
    }
    rows_close(rows);
    return is_sound;
}

static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void export_summary(const StoredRun *run, const GPtrArray *bundles, const ExportOptions *options)
{
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < bundles->len; i++) {
        const Bundle *bundle = bundles->pdata[i];
        for (guint j = 0; j < bundle->strands->len; j++) {
            const Strand *strand = &g_array_index(bundle->strands, Strand, j);
            json_array_append_new(
                rows,
                json_pack("{ss so ss ss sf so sf so}", "level", LEVEL_NAMES[strand->level], "name",
                          json_text(strand->name), "component", COMPONENT_NAMES[strand->component],
                          "basis", strand->basis, "time_s", bundle->time_s, "power_w",
                          number_or_null(strand->energy_j / bundle->time_s), "energy_j",
                          strand->energy_j, "job_energy_j", number_or_null(strand->job_energy_j)));
        }
    }
    if (options->format == EXPORT_JSON) {
        g_autoptr(json_t) document = json_pack("{si sO sO}", "format", 1, "id",
                                               json_object_get(run->summary, "id"), "rows", rows);
        json_print(document, options->stream);
        return;
    }
    TableWriter writer = {options->stream};
    json_t *columns = json_array_get(rows, 0);
    table_write_keys(&writer, columns);
    for (size_t i = 0; i < json_array_size(rows); i++)
        table_write_members(&writer, columns, json_array_get(rows, i));
}
