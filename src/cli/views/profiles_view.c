#include "cli/views/profiles_view.h"

#include "base/quantity.h"
#include "base/text.h"

static void add_scaling(TextGrid *grid, const json_t *scaling)
{
    double parallelism = json_get_number(scaling, "parallelism");
    if (!scaling)
        text_grid_cell(grid, "-");
    else if (json_object_get(scaling, "variance"))
        text_grid_cell(grid, "Downey, A %.4g, sigma %.2g", parallelism,
                       json_get_number(scaling, "variance"));
    else
        text_grid_cell(grid, "Amdahl, %.2f%% serial", 100 / parallelism);
}

static void add_response(TextGrid *grid, const json_t *profile)
{
    const json_t *clock = json_object_get(profile, "clock");
    gboolean is_by_cap = g_str_equal(json_get_string(profile, "setting", ""), "cap_w");
    double low = json_get_number(clock, "low"), knee = json_get_number(clock, "knee");
    double scale = is_by_cap ? 1 : 1e3;
    Unit unit = is_by_cap ? UNIT_W : UNIT_MHZ;
    if (clock)
        text_grid_cell(grid, "+%.0f%% at %s, none from %s",
                       100 * json_get_number(clock, "cpu_part") * (knee / low - 1),
                       quantity_format(scale * low, unit).text,
                       quantity_format(scale * knee, unit).text);
    else
        text_grid_cell(grid, "-");
}

static void add_error(TextGrid *grid, const json_t *profile, const char *key)
{
    const json_t *error = json_object_get(json_object_get(profile, "held_out"), key);
    text_grid_cell(grid, error ? "%.1f%%" : "-", json_number_value(error));
}

void profiles_print(const json_t *profiles, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("llrllrr");
    text_grid_row(grid, "APP", "MACHINE", "RUNS", "SCALING", "SLOWDOWN", "TIME", "POWER");
    double n_left_out = 0;
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        const char *input = json_get_string(profile, "input", "");
        text_grid_cell(grid, *input ? "%s (%s)" : "%s", json_get_string(profile, "app", ""), input);
        text_grid_cell(grid, "%s", json_get_string(profile, "machine", "-"));
        text_grid_cell(grid, "%.0f", json_get_number(profile, "runs"));
        add_scaling(grid, json_object_get(profile, "scaling"));
        add_response(grid, profile);
        add_error(grid, profile, "time_error_percent");
        add_error(grid, profile, "power_error_percent");
        n_left_out += json_get_number(profile, "left_out");
    }
    text_grid_print(grid, "", stream);
    fputs("\nTIME and POWER are mean errors on runs that the fit had not seen.\n", stream);
    if (n_left_out > 0)
        fprintf(stream,
                "%.0f runs are left out: their ranks on a node, or their settings, do not "
                "go with the others'.\n",
                n_left_out);
}
