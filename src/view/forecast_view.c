#include "view/forecast_view.h"

#include "base/quantity.h"
#include "base/text.h"

static json_t *number(double value)
{
    return value == (double)(json_int_t)value ? json_integer((json_int_t)value) : json_real(value);
}

json_t *forecasts_to_json(SettingKind kind, const GArray *forecasts, guint default_index,
                          guint pick)
{
    const char *key = kind == SETTING_CLOCK ? "mhz" : "cap_w";
    json_t *rows = json_array();
    for (guint i = 0; i < forecasts->len; i++) {
        const Forecast *forecast = &g_array_index(forecasts, Forecast, i);
        json_array_append_new(rows,
                              json_pack("{so sf sf sf sb}", key, number(forecast->setting),
                                        "time_s", forecast->time_s, "power_w", forecast->power_w,
                                        "energy_j", forecast->time_s * forecast->power_w,
                                        "observed", forecast->n_runs > 0));
    }
    return json_pack("{so sO sO}", "settings", rows, "default", json_array_get(rows, default_index),
                     "pick", json_array_get(rows, pick));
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
        text_grid_cell(grid, "%s",
                       is_clock ? quantity_format(json_get_number(row, "mhz"), UNIT_MHZ).text
                                : quantity_format(json_get_number(row, "cap_w"), UNIT_W).text);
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
