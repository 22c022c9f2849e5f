#include "runs/report/activity.h"

#include <math.h>
#include <string.h>

#define SAMPLE_US 1000000
#define STEPS_IN_A_PAGE 1000

/* How one column of a trace makes a series. */
typedef struct {
    int column;
    guint name;
    double rate_scale; /* from a running total's change in a microsecond; 0 for a level */
    int64_t latest, latest_us;
} ActivitySeries;

static const json_t *columns_of(const StoredRun *run, size_t part)
{
    return json_object_get(json_array_get(run->records, part), "activity_columns");
}

static gboolean is_cumulative(const json_t *column)
{
    return json_is_true(json_object_get(column, "cumulative"));
}

static const char *series_name(const json_t *column)
{
    const char *name = json_get_string(column, "name", "");
    if (g_str_has_suffix(name, "busy_us"))
        return channel_text("%.*spercent", (int)(strlen(name) - strlen("busy_us")), name);
    return channel_text("%s%s", name, is_cumulative(column) ? "_per_s" : "");
}

static double rate_scale(const json_t *record, const json_t *column)
{
    const char *name = json_get_string(column, "name", "");
    if (g_str_equal(name, "cpu_busy_us"))
        return 100 / MAX(json_get_number(json_object_get(record, "machine"), "cpus"), 1);
    return g_str_has_suffix(name, "busy_us") ? 100 : is_cumulative(column) ? 1e6 : 0;
}

GPtrArray *activity_names(const StoredRun *run, gboolean with_cores)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t part = 0, i = 0; part < run->n_parts; part++) {
        const json_t *column = NULL;
        json_array_foreach (columns_of(run, part), i, column) {
            gpointer name = (gpointer)series_name(column);
            if ((with_cores || !strstr(json_get_string(column, "part", ""), "/core")) &&
                g_hash_table_add(seen, name))
                g_ptr_array_add(names, name);
        }
    }
    return names;
}

static ActivityGrid *activity_grid_new(const GPtrArray *names, int64_t end_us, int64_t step_us)
{
    ActivityGrid *grid = g_new(ActivityGrid, 1);
    *grid = (ActivityGrid){names, grid_new(end_us, step_us, N_COMPONENTS),
                           grid_new(end_us, step_us, 2 * (size_t)names->len)};
    return grid;
}

void activity_grid_free(ActivityGrid *grid)
{
    grid_free(grid->power);
    grid_free(grid->sums);
    g_free(grid);
}

static GArray *list_feeds(const GPtrArray *names, const StoredRun *run, size_t part,
                          const TraceWalk *walk)
{
    GArray *feeds = g_array_new(FALSE, FALSE, sizeof(ActivitySeries));
    size_t i = 0;
    const json_t *column = NULL;
    json_array_foreach (columns_of(run, part), i, column) {
        ActivitySeries feed = {
            .column = trace_reader_find(walk->reader, json_get_string(column, "name", "")),
            .rate_scale = rate_scale(json_array_get(run->records, part), column),
            .latest_us = walk->offset_us};
        if (feed.column >= 0 &&
            g_ptr_array_find((GPtrArray *)names, series_name(column), &feed.name))
            g_array_append_val(feeds, feed);
    }
    return feeds;
}

/* A value stands for the time since the one before it. */
static void take_cell(ActivitySeries *feed, Grid *sums, int64_t cell, int64_t time_us)
{
    double span_us = (double)(time_us - feed->latest_us);
    double sum = feed->rate_scale > 0 ? feed->rate_scale * (double)(cell - feed->latest)
                                      : (double)cell * span_us;
    grid_add_columns(sums, feed->latest_us, time_us, (double[]){sum, span_us},
                     2 * (size_t)feed->name, 2);
    feed->latest = cell;
    feed->latest_us = time_us;
}

static gboolean activity_grid_add(ActivityGrid *grid, const StoredRun *run, size_t part,
                                  GError **error)
{
    g_autoptr(TraceWalk) walk = trace_walk_new(run, part, error);
    if (!walk)
        return FALSE;
    g_autoptr(GArray) feeds = list_feeds(grid->names, run, part, walk);
    while (trace_walk_next(walk)) {
        grid_add(grid->power, walk->from_us, walk->to_us, walk->components_uj);
        for (guint i = 0; i < feeds->len; i++) {
            ActivitySeries *feed = &g_array_index(feeds, ActivitySeries, i);
            if (walk->row[feed->column] != TRACE_ABSENT)
                take_cell(feed, grid->sums, walk->row[feed->column], walk->to_us);
        }
    }
    return TRUE;
}

ActivityGrid *activity_grid_of(const StoredRun *run, const SeriesGroup *group,
                               const GPtrArray *names, int64_t step_us, GError **error)
{
    int64_t end_us = (int64_t)(group->time_s * 1e6);
    step_us = step_us ? step_us : SAMPLE_US;
    if (!grid_check_size(end_us, step_us, N_COMPONENTS + 2 * names->len, error))
        return NULL;
    g_autoptr(ActivityGrid) grid = activity_grid_new(names, end_us, step_us);
    for (guint i = 0; i < group->parts->len; i++) {
        if (!activity_grid_add(grid, run, g_array_index(group->parts, size_t, i), error))
            return NULL;
    }
    return g_steal_pointer(&grid);
}

double activity_grid_mean(const ActivityGrid *grid, size_t step, guint name)
{
    const double *pair = grid->sums->energy_uj + step * grid->sums->n_columns + 2 * (size_t)name;
    return pair[1] > 0 ? pair[0] / pair[1] : NAN;
}

json_t *activity_curves(const StoredRun *run, double room, GError **error)
{
    g_autoptr(GPtrArray) names = activity_names(run, FALSE);
    int64_t end_us = (int64_t)(run->figures.time_s * 1e6);
    if (names->len == 0 || end_us < 2 * (int64_t)SAMPLE_US)
        return NULL;
    int64_t step_us = grid_round_step_us(end_us, SAMPLE_US, (size_t)MAX(room * STEPS_IN_A_PAGE, 8));
    g_autoptr(ActivityGrid) grid = activity_grid_new(names, end_us, step_us);
    for (size_t part = 0; part < run->n_parts; part++) {
        if (columns_of(run, part) && !activity_grid_add(grid, run, part, error))
            return NULL;
    }

    json_t *series = json_object();
    for (guint name = 0; name < names->len; name++) {
        json_t *means = json_array();
        for (size_t step = 0; step < grid->sums->n_steps; step++) {
            double mean = activity_grid_mean(grid, step, name);
            json_array_append_new(means,
                                  isnan(mean) ? json_null() : json_real(round(10 * mean) / 10));
        }
        json_object_set_new(series, names->pdata[name], means);
    }
    return json_pack(
        "{sf sf sI so}", "step_s", (double)step_us / 1e6, "time_s", (double)end_us / 1e6, "nodes",
        (json_int_t)json_array_size(json_object_get(run->summary, "nodes")), "series", series);
}
