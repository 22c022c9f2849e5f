#include "runs/report/export.h"

#include <math.h>

#include "base/table/writer.h"
#include "runs/report/activity.h"
#include "runs/report/export_rows.h"
#include "runs/report/grid.h"

#define SUM_STEPS 10000
#define LEAST_SUM_STEP_US 20000

/* A channel that adds to a series. */
typedef struct {
    guint series, channel;
} SeriesChannel;

static GArray *link_channels(const GArray *series_list, const GArray *channels)
{
    GArray *links = g_array_new(FALSE, FALSE, sizeof(SeriesChannel));
    for (SeriesChannel link = {0}; link.series < series_list->len; link.series++) {
        const PowerSeries *series = &g_array_index(series_list, PowerSeries, link.series);
        for (link.channel = 0; series->part && link.channel < channels->len; link.channel++) {
            if (series_has_channel(series, channels, link.channel))
                g_array_append_val(links, link);
        }
    }
    return links;
}

/* Into the grid if there is one, and else straight into rows. */
static void export_part(TraceWalk *walk, const GArray *series_list, Grid *grid, ExportRows *rows)
{
    g_autoptr(GArray) links = link_channels(series_list, walk->channels);
    g_autofree double *energy_uj = g_new0(double, series_list->len);
    while (trace_walk_next(walk)) {
        for (guint i = 0; i < series_list->len; i++) {
            const PowerSeries *series = &g_array_index(series_list, PowerSeries, i);
            energy_uj[i] = series->part ? 0 : walk->components_uj[series->component];
        }
        for (guint i = 0; i < links->len; i++) {
            SeriesChannel link = g_array_index(links, SeriesChannel, i);
            energy_uj[link.series] += walk->channels_uj[link.channel];
        }
        if (grid)
            grid_add(grid, walk->from_us, walk->to_us, energy_uj);
        else
            export_rows_add(rows, walk->from_us, walk->to_us, energy_uj);
    }
}

static gboolean export_group(const StoredRun *run, const SeriesGroup *group, int64_t step_us,
                             ExportRows *rows, GError **error)
{
    int64_t end_us = (int64_t)(group->time_s * 1e6);
    if (!step_us && group->parts->len > 1)
        step_us =
            grid_round_step_us((int64_t)(run->figures.time_s * 1e6), LEAST_SUM_STEP_US, SUM_STEPS);
    if (step_us && !grid_check_size(end_us, step_us, group->series_list->len, error))
        return FALSE;
    g_autoptr(Grid) grid = step_us ? grid_new(end_us, step_us, group->series_list->len) : NULL;
    for (guint i = 0; i < group->parts->len; i++) {
        g_autoptr(TraceWalk) walk =
            trace_walk_new(run, g_array_index(group->parts, size_t, i), error);
        if (!walk)
            return FALSE;
        export_part(walk, group->series_list, grid, rows);
    }
    for (size_t step = 0; grid && step < grid->n_steps; step++)
        export_rows_add(rows, (int64_t)step * step_us, grid_step_end_us(grid, step),
                        grid->energy_uj + step * grid->n_columns);
    return TRUE;
}

/* A server's process in Perfetto has a counter for each series of its activity. */
static gboolean add_activity(const StoredRun *run, const SeriesGroup *group, const GPtrArray *names,
                             int64_t step_us, ExportRows *rows, GError **error)
{
    if (!names || names->len == 0 ||
        g_array_index(group->series_list, PowerSeries, 0).level != LEVEL_SERVER)
        return TRUE;
    g_autoptr(ActivityGrid) grid = activity_grid_of(run, group, names, step_us, error);
    for (size_t step = 0; grid && step < grid->sums->n_steps; step++) {
        for (guint name = 0; name < names->len; name++)
            export_rows_add_counter(rows, names->pdata[name], (int64_t)step * grid->sums->step_us,
                                    activity_grid_mean(grid, step, name));
    }
    return grid != NULL;
}

gboolean export_traces(const StoredRun *run, const GPtrArray *groups, const ExportOptions *options,
                       GError **error)
{
    ExportRows *rows = export_rows_open(run, options);
    g_autoptr(GPtrArray) names =
        options->format == EXPORT_PERFETTO ? activity_names(run, TRUE) : NULL;
    gboolean is_sound = TRUE;
    for (guint i = 0; is_sound && i < groups->len && !ferror(options->stream); i++) {
        is_sound = export_rows_begin_group(rows, groups->pdata[i], error) &&
                   export_group(run, groups->pdata[i], options->interval_us, rows, error) &&
                   add_activity(run, groups->pdata[i], names, options->interval_us, rows, error);
        is_sound &= export_rows_end_group(rows, is_sound ? error : NULL);
    }
    export_rows_close(rows);
    return is_sound;
}

static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void export_summary(const StoredRun *run, const GPtrArray *groups, const ExportOptions *options)
{
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < groups->len; i++) {
        const SeriesGroup *group = groups->pdata[i];
        for (guint j = 0; j < group->series_list->len; j++) {
            const PowerSeries *series = &g_array_index(group->series_list, PowerSeries, j);
            json_array_append_new(
                rows,
                json_pack("{ss so ss ss sf so sf so}", "level", LEVEL_NAMES[series->level], "name",
                          json_text(series->name), "component", COMPONENT_NAMES[series->component],
                          "basis", BASIS_NAMES[series->basis], "time_s", group->time_s, "power_w",
                          number_or_null(series->energy_j / group->time_s), "energy_j",
                          series->energy_j, "job_energy_j", number_or_null(series->job_energy_j)));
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
