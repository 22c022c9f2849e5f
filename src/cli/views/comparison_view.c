#include "cli/views/comparison_view.h"

#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/views/summary_view.h"

static char *format_value(double value, const char *unit)
{
    static const struct {
        const char *symbol, *suffix;
        Unit unit;
    } known[] = {{"J", "", UNIT_J}, {"s", "", UNIT_S}, {"W", "", UNIT_W}, {"J·s", "·s", UNIT_J}};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (strcmp(unit, known[i].symbol) == 0)
            return g_strconcat(quantity_format(value, known[i].unit).text, known[i].suffix, NULL);
    }
    return g_strchomp(g_strdup_printf("%.4g %s", value, unit));
}

static double half_width(const json_t *range)
{
    return (json_number_value(json_array_get(range, 1)) -
            json_number_value(json_array_get(range, 0))) /
           2;
}

static void add_mean(TextGrid *grid, const json_t *cell, const char *unit)
{
    const json_t *interval = json_object_get(cell, "ci95");
    g_autofree char *mean = format_value(json_get_number(cell, "mean"), unit);
    g_autofree char *margin = format_value(half_width(interval), unit);
    text_grid_cell(grid, "%s", json_is_object(cell) ? mean : "-");
    text_grid_cell(grid, "%s%s", interval ? "± " : "", interval ? margin : "");
}

static void add_change(TextGrid *grid, const json_t *cell)
{
    const json_t *range = json_object_get(cell, "change_range_percent");
    const char *verdict = json_get_string(cell, "verdict", "unknown");
    g_autofree char *change = g_strdup_printf("%+.1f%%", json_get_number(cell, "change_percent"));
    g_autofree char *margin =
        g_strdup_printf("%+.1f to %+.1f", json_number_value(json_array_get(range, 0)),
                        json_number_value(json_array_get(range, 1)));
    text_grid_cell(grid, "%s", json_object_get(cell, "change_percent") ? change : "");
    text_grid_cell(grid, "%s", range ? margin : "");
    text_grid_cell(grid, "%s",
                   strcmp(verdict, "same") == 0      ? "noise"
                   : strcmp(verdict, "unknown") == 0 ? ""
                                                     : verdict);
}

static void add_row(TextGrid *grid, const json_t *row, const json_t *above, size_t side)
{
    const char *unit = json_get_string(row, "unit", ""),
               *kind = json_get_string(row, "kind", "user");
    const json_t *cells = json_object_get(row, "sides");
    gboolean is_total = strcmp(json_get_string(row, "group", ""), "total") == 0;
    gboolean shows_kind = strcmp(kind, "user") != 0;
    if (strcmp(unit, "J") != 0 && !is_total &&
        json_equal(json_object_get(row, "name"), json_object_get(above, "name")))
        text_grid_cell(grid, "    its %s", strcmp(unit, "W") == 0 ? "power" : "time");
    else
        text_grid_cell(grid, "%s%s%s%s", is_total ? "" : "  ", shows_kind ? kind : "",
                       shows_kind ? " " : "", json_get_string(row, "name", ""));
    add_mean(grid, json_array_get(cells, 0), unit);
    add_mean(grid, json_array_get(cells, side), unit);
    add_change(grid, json_array_get(cells, side));
}

static void print_against_first(const json_t *comparison, size_t index, FILE *stream)
{
    const json_t *side = json_array_get(json_object_get(comparison, "sides"), index);
    g_autoptr(TextGrid) grid = text_grid_new("lrlrlrll");
    text_grid_row(grid, "", "A", "", json_get_string(side, "label", ""), "", "change", "", "");
    const char *group = "total";
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (json_object_get(comparison, "rows"), i, row) {
        if (strcmp(group, json_get_string(row, "group", "")) != 0) {
            group = json_get_string(row, "group", "");
            g_autofree char *heading = g_strconcat("by ", group, NULL);
            text_grid_row(grid, heading, "", "", "", "", "", "", "");
        }
        add_row(grid, row, json_array_get(json_object_get(comparison, "rows"), i - 1), index);
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
    gboolean colour = text_wants_colour(stream);
    fprintf(stream, "\n%s%s%s\n", colour ? "\033[1m" : "", json_get_string(side, "sentence", ""),
            colour ? "\033[0m" : "");
    if (json_object_get(side, "pattern"))
        fprintf(stream, "%s\n", json_get_string(json_object_get(side, "pattern"), "sentence", ""));
}

void comparison_print(const json_t *comparison, FILE *stream)
{
    const json_t *sides = json_object_get(comparison, "sides"), *side = NULL;
    g_autoptr(TextGrid) grid = text_grid_new("lll");
    size_t i = 0;
    json_array_foreach (sides, i, side) {
        g_auto(GStrv) ids = json_to_strv(json_object_get(side, "runs"));
        text_grid_cell(grid, "%s", json_get_string(side, "label", ""));
        text_grid_cell(grid, "%s", json_get_string(side, "name", ""));
        if (g_strv_length(ids) == 1)
            text_grid_cell(grid, "run %s", ids[0]);
        else
            text_grid_cell(grid, "%u runs", g_strv_length(ids));
    }
    fputc('\n', stream);
    text_grid_print(grid, "", stream);
    for (i = 1; i < json_array_size(sides); i++)
        print_against_first(comparison, i, stream);
    summary_print_flags(json_object_get(comparison, "flags"), stream);
}
