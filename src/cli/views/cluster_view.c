#include "cli/views/cluster_view.h"

#include "base/quantity.h"
#include "base/text.h"

static void add_quantity(TextGrid *grid, const json_t *object, const char *key, Unit unit,
                         const char *absent)
{
    const json_t *value = json_object_get(object, key);
    text_grid_cell(grid, "%s",
                   json_is_number(value) ? quantity_format(json_number_value(value), unit).text
                                         : absent);
}

static void add_pool(TextGrid *grid, const json_t *pool)
{
    text_grid_cell(grid, "%s", json_get_string(pool, "name", "cluster"));
    text_grid_cell(grid, "%.0f", json_get_number(pool, "nodes"));
    for (const char *const *key = (const char *[]){"budget_w", "granted_w", "power_w", "fallback_w",
                                                   "floor_w", "peak_w", NULL};
         *key; key++)
        add_quantity(grid, pool, *key, UNIT_W, "none");
}

void budget_print(const json_t *budget, gboolean has_changed, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrrrrrrr");
    text_grid_row(grid, "", "NODES", "BUDGET", "GRANTED", "DRAWN", "FALLBACKS", "FLOOR", "PEAK");
    add_pool(grid, budget);
    for (size_t i = 0; i < json_array_size(json_object_get(budget, "racks")); i++)
        add_pool(grid, json_array_get(json_object_get(budget, "racks"), i));
    text_grid_print(grid, "", stream);

    g_autofree char *setting = text_printable(json_get_string(budget, "setting", ""));
    fprintf(stream, "\nThe budget is %s%s%s.", has_changed ? "now " : "", setting,
            *setting && g_ascii_isdigit(setting[strlen(setting) - 1]) ? "W" : "");
    if (!json_is_true(json_object_get(budget, "binds")))
        fputs(" All nodes can run at their peak.\n", stream);
    else if (json_is_true(json_object_get(budget, "advisory")))
        fputs(" It is advisory: nothing is capped, and the controller logs what it would do.\n",
              stream);
    else
        fprintf(stream,
                " A cut takes effect within %.0f s. Jobs that wait for the planner: %.0f.\n",
                json_get_number(budget, "grace_s"), json_get_number(budget, "waiting_jobs"));
    if (json_get_number(budget, "silent_nodes") > 0)
        fprintf(stream, "Silent nodes, which are charged the most that they may draw: %.0f.\n",
                json_get_number(budget, "silent_nodes"));
    if (json_object_get(budget, "trouble"))
        fprintf(stream, "warning: %s\n", json_get_string(budget, "trouble", ""));
}

void nodes_print(const json_t *status, FILE *stream)
{
    const json_t *nodes = json_object_get(status, "nodes");
    g_autoptr(TextGrid) grid = text_grid_new("llrrrrr");
    text_grid_row(grid, "NODE", "STATE", "IDLE FOR", "POWER", "CAP", "CHARGED", "PEAK");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        text_grid_cell(grid, "%s", json_get_string(node, "node", ""));
        text_grid_cell(grid, "%s", json_get_string(node, "state", ""));
        add_quantity(grid, node, "idle_s", UNIT_S, "");
        for (const char *const *key =
                 (const char *[]){"power_w", "cap_w", "charged_w", "peak_w", NULL};
             *key; key++)
            add_quantity(grid, node, *key, UNIT_W, "");
    }
    text_grid_print(grid, "", stream);
}

void history_print(const json_t *history, FILE *stream)
{
    const json_t *events = json_object_get(history, "history");
    g_autoptr(TextGrid) grid = text_grid_new("llll");
    text_grid_row(grid, "TIME", "NODE", "EVENT", "BY");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        g_autoptr(GDateTime) time =
            g_date_time_new_from_unix_local((gint64)json_get_number(event, "time_s"));
        g_autofree char *when = g_date_time_format(time, "%F %T");
        text_grid_row(grid, when, json_get_string(event, "node", ""),
                      json_get_string(event, "action", ""), json_get_string(event, "who", ""));
    }
    text_grid_print(grid, "", stream);
}
