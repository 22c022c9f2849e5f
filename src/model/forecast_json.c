#include "model/forecast_json.h"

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
