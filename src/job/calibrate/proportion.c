#include "job/calibrate/proportion.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

/* SPECpower's full load is a little under 100% of its target. */
#define END_TOLERANCE 0.03
#define LEAST_W 1e-6
#define MOST_W 1e9

#define LOAD_NAMES "load|load_percent|actual_load|utilization|utilisation|level|throughput|ssj_ops"
#define POWER_NAMES "power_w|power|watts|average_active_power"

#define point_at(points, i) (&g_array_index(points, LoadPoint, i))

static int compare_points(gconstpointer a, gconstpointer b)
{
    double left = ((const LoadPoint *)a)->load, right = ((const LoadPoint *)b)->load;
    return (left > right) - (left < right);
}

static void sort_and_pool(GArray *points)
{
    g_array_sort(points, compare_points);
    guint kept = 0;
    for (guint i = 0, next = 0; i < points->len; i = next) {
        double sum_w = 0;
        for (; next < points->len && point_at(points, next)->load == point_at(points, i)->load;
             next++)
            sum_w += point_at(points, next)->power_w;
        *point_at(points, kept++) = (LoadPoint){point_at(points, i)->load, sum_w / (next - i)};
    }
    g_array_set_size(points, kept);
}

json_t *proportion_of(GArray *points, const char *name, GError **error)
{
    sort_and_pool(points);
    const LoadPoint *idle = point_at(points, 0),
                    *full = points->len ? idle + points->len - 1 : NULL;
    if (!full || idle->load > END_TOLERANCE || full->load < 1 - END_TOLERANCE ||
        full->power_w < LEAST_W) {
        error_input(error, "%s needs a power at idle and one at full load", name);
        return NULL;
    }
    json_t *levels = json_array();
    double area_w = idle->load * idle->power_w, peak_w = full->power_w;
    for (const LoadPoint *point = idle; point <= full; point++) {
        double load = point->load / full->load;
        if (point > idle)
            area_w +=
                (load - point[-1].load / full->load) * (point->power_w + point[-1].power_w) / 2;
        json_array_append_new(levels,
                              json_pack("{sf sf sf}", "load", load, "power_w", point->power_w,
                                        "gap", point->power_w / peak_w - load));
    }
    return json_pack("{so sf sf sf sf sf so}", "name", json_text(name), "idle_w", idle->power_w,
                     "peak_w", peak_w, "dynamic_range", 1 - idle->power_w / peak_w,
                     "proportionality", 2 - 2 * area_w / peak_w, "linear_deviation",
                     2 * area_w / (idle->power_w + peak_w) - 1, "levels", levels);
}

static double power_in(Table *table, int column)
{
    double power_w = table_quantity(table, column, UNIT_W, "W");
    if (power_w < 0 || power_w > MOST_W)
        table_reject(table, column, "is negative, or too large to be true");
    return power_w;
}

/* The load that a heading such as p30 stands for, else NAN. */
static double load_of_heading(const char *heading)
{
    char *end = NULL;
    double percent = g_ascii_tolower(*heading) == 'p' ? g_ascii_strtod(heading + 1, &end) : NAN;
    return end > heading + 1 && !g_ascii_isalnum(*end) && percent >= 0 && percent <= 100
               ? percent / 100
               : NAN;
}

static gboolean read_machines(Table *table, json_t *machines, GError **error)
{
    int name_column = table_column(table, "name");
    name_column = name_column >= 0 ? name_column : table_column(table, "cpu");
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(LoadPoint));
    while (table_next(table)) {
        g_array_set_size(points, 0);
        for (int column = 0; column < table_n_columns(table); column++) {
            LoadPoint point = {load_of_heading(table_heading(table, column))};
            if (!isnan(point.load) && !isnan(point.power_w = power_in(table, column)))
                g_array_append_val(points, point);
        }
        g_autofree char *name = table_is_missing(table, name_column)
                                    ? g_strdup_printf("row %zu", json_array_size(machines) + 1)
                                    : g_strdup(table_text(table, name_column));
        g_autoptr(GError) cause = NULL;
        json_array_append_new(machines, proportion_of(points, name, &cause));
        if (cause)
            table_reject(table, -1, "%s", cause->message);
    }
    return table_finish(table, error);
}

/* A load may be a fraction, a percentage or a throughput, since only its part of the most counts.
 */
static gboolean read_levels(Table *table, json_t *machines, GError **error)
{
    int load = 0, power = 0;
    if (!table_require(table, LOAD_NAMES, &load, error) ||
        !table_require(table, POWER_NAMES, &power, error))
        return FALSE;
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(LoadPoint));
    double most = 0;
    while (table_next(table)) {
        LoadPoint point = {strcasestr(table_text(table, load), "idle") ? 0
                                                                       : table_number(table, load),
                           power_in(table, power)};
        if (point.load < 0)
            table_reject(table, load, "is negative");
        if (isnan(point.load) || isnan(point.power_w))
            continue;
        g_array_append_val(points, point);
        most = MAX(most, point.load);
    }
    double full = most <= 1 ? 1 : MAX(most, 100);
    for (guint i = 0; i < points->len; i++)
        point_at(points, i)->load /= full;
    return table_finish(table, error) &&
           json_array_append_new(machines, proportion_of(points, table_name(table), error)) == 0;
}

json_t *proportion_of_table(const char *path, TableOptions options, GError **error)
{
    options.columns = (const char *[]){"p0", "p100", LOAD_NAMES, POWER_NAMES, NULL};
    options.row_limit = TABLE_ROW_LIMIT;
    g_autoptr(Table) table = table_open(path, &options, error);
    g_autoptr(json_t) machines = json_array();
    if (!table ||
        !(table_column(table, "p100") >= 0 ? read_machines : read_levels)(table, machines, error))
        return NULL;
    if (json_array_size(machines) > 0)
        return g_steal_pointer(&machines);
    error_input(error, "%s has no rows", table_name(table));
    return NULL;
}
