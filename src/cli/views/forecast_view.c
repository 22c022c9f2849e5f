#include "cli/views/forecast_view.h"

#include "base/quantity.h"
#include "base/text.h"

static QuantityText format_setting(const json_t *row)
{
    return json_object_get(row, "mhz") ? quantity_format(json_get_number(row, "mhz"), UNIT_MHZ)
                                       : quantity_format(json_get_number(row, "cap_w"), UNIT_W);
}

static void add_figure(TextGrid *grid, const json_t *row, const json_t *base, const char *key,
                       Unit unit)
{
    text_grid_cell(grid, "%s", quantity_format(json_get_number(row, key), unit).text);
    text_grid_cell(grid, "%+.1f%%",
                   100 * (json_get_number(row, key) / json_get_number(base, key) - 1));
}

void forecasts_print(const json_t *object, FILE *stream)
{
    const json_t *rows = json_object_get(object, "settings"),
                 *base = json_object_get(object, "default");
    gboolean is_clock = json_object_get(base, "mhz") != NULL;
    g_autoptr(TextGrid) grid = text_grid_new("rrrrrrll");
    text_grid_row(grid, is_clock ? "CLOCK" : "CAP", "ENERGY", "", "TIME", "", "POWER", "", "");
    for (size_t i = json_array_size(rows); i-- > 0;) {
        const json_t *row = json_array_get(rows, i);
        gboolean is_default = json_equal(row, base),
                 is_pick = json_equal(row, json_object_get(object, "pick"));
        text_grid_cell(grid, "%s", format_setting(row).text);
        add_figure(grid, row, base, "energy_j", UNIT_J);
        add_figure(grid, row, base, "time_s", UNIT_S);
        text_grid_cell(grid, "%s", quantity_format(json_get_number(row, "power_w"), UNIT_W).text);
        text_grid_cell(grid, "%s",
                       json_is_true(json_object_get(row, "observed")) ? "observed" : "predicted");
        text_grid_cell(grid, "%s",
                       is_pick      ? is_default ? "default; stay" : "<- next run"
                       : is_default ? "default"
                                    : "");
    }
    text_grid_print(grid, "  ", stream);
}

void forecasts_print_means(const json_t *group, FILE *stream)
{
    static const char *const measures[] = {"time", "power", "energy", "edp"};
    const json_t *rows = json_object_get(group, "settings");
    g_autoptr(TextGrid) grid = text_grid_new("rrrrrl");
    text_grid_row(grid, "SETTING", "TIME", "POWER", "ENERGY", "EDP", "");
    for (size_t i = json_array_size(rows); i-- > 0;) {
        const json_t *row = json_array_get(rows, i);
        text_grid_cell(grid, "%s", format_setting(row).text);
        for (size_t m = 0; m < G_N_ELEMENTS(measures); m++)
            text_grid_cell(grid, "%+.1f%%", 100 * (json_get_number(row, measures[m]) - 1));
        text_grid_cell(grid, "%s",
                       row == json_object_get(group, "recommended") ? "<- recommended default"
                                                                    : "");
    }
    text_grid_print(grid, "  ", stream);
}
