/* Each server's activity beside its power, with a row for each step of time. */
#include <math.h>

#include "base/error.h"
#include "base/table/writer.h"
#include "runs/report/activity.h"
#include "runs/report/export_rows.h"

/* The names of a row's numbers, in the order in which they are filled. */
static GPtrArray *list_keys(const StoredRun *run, const GPtrArray *names)
{
    GPtrArray *keys = g_ptr_array_new();
    g_ptr_array_add(keys, "time_s");
    g_ptr_array_add(keys, "interval_s");
    g_ptr_array_add(keys, "power_w");
    for (Component component = 0; component < N_COMPONENTS; component++) {
        if (figures_have(&run->figures, component))
            g_ptr_array_add(keys, (gpointer)channel_text("%s_w", COMPONENT_NAMES[component]));
    }
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(keys, names->pdata[i]);
    return keys;
}

static double rounded(double value)
{
    return fabs(value) < 1e4 ? round(value * 1e3) / 1e3 : round(value);
}

static void fill_row(const StoredRun *run, const ActivityGrid *grid, size_t step, double *out)
{
    int64_t end_us = grid_step_end_us(grid->power, step);
    *out++ = (double)end_us / 1e6;
    *out++ = (double)(end_us - (int64_t)step * grid->power->step_us) / 1e6;
    double *total_w = out++, sum_w = 0;
    for (Component component = 0; component < N_COMPONENTS; component++) {
        sum_w += grid_power_w(grid->power, step, component);
        if (figures_have(&run->figures, component))
            *out++ = rounded(grid_power_w(grid->power, step, component));
    }
    *total_w = rounded(sum_w);
    for (guint name = 0; name < grid->names->len; name++)
        *out++ = rounded(activity_grid_mean(grid, step, name));
}

static void write_csv(FILE *stream, const char *node, const GPtrArray *keys, const double *row)
{
    TableWriter writer = {stream};
    table_write_text(&writer, node);
    for (guint i = 0; i < keys->len; i++) {
        if (row)
            table_write_number(&writer, row[i]);
        else
            table_write_text(&writer, keys->pdata[i]);
    }
    table_write_end(&writer);
}

static void write_json(FILE *stream, const char *node, const GPtrArray *keys, const double *row,
                       gboolean is_first)
{
    g_autoptr(json_t) object = json_pack("{so}", "name", json_text(node));
    for (guint i = 0; i < keys->len; i++)
        json_object_set_new(object, keys->pdata[i],
                            isnan(row[i]) ? json_null() : json_real(row[i]));
    fputs(is_first ? "\n" : ",\n", stream);
    json_dumpf(object, stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
}

gboolean export_activity(const StoredRun *run, const GPtrArray *groups,
                         const ExportOptions *options, GError **error)
{
    g_autoptr(GPtrArray) names = activity_names(run, TRUE);
    if (names->len == 0)
        return error_input(error,
                           "this run has no activity: it was imported, or ended within 0.1 s");
    g_autoptr(GPtrArray) keys = list_keys(run, names);
    g_autofree double *row = g_new(double, keys->len);
    g_autofree char *head = export_rows_json_head(run);
    gboolean is_json = options->format == EXPORT_JSON;
    if (is_json)
        fputs(head, options->stream);
    else
        write_csv(options->stream, "name", keys, NULL);

    for (guint i = 0; i < groups->len && !ferror(options->stream); i++) {
        const SeriesGroup *group = groups->pdata[i];
        g_autoptr(ActivityGrid) grid =
            activity_grid_of(run, group, names, options->interval_us, error);
        if (!grid)
            return FALSE;
        for (size_t step = 0; step < grid->power->n_steps; step++) {
            fill_row(run, grid, step, row);
            if (is_json)
                write_json(options->stream, group->name, keys, row, i == 0 && step == 0);
            else
                write_csv(options->stream, group->name, keys, row);
        }
    }
    fputs(is_json ? "\n]}\n" : "", options->stream);
    return TRUE;
}
