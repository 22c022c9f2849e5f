#include "cli/views/sim_view.h"

#include "base/quantity.h"
#include "base/text.h"
#include "model/tariff.h"

static QuantityText figure(const json_t *result, const char *key, Unit unit)
{
    return json_object_get(result, key) ? quantity_format(json_get_number(result, key), unit)
                                        : (QuantityText){"-"};
}

static QuantityText energy(const json_t *result, const char *key)
{
    double kwh = json_get_number(result, key) / J_PER_KWH;
    QuantityText text;
    g_snprintf(text.text, sizeof text.text, "%.4g %s",
               kwh / (kwh >= 1e6   ? 1e6
                      : kwh >= 1e3 ? 1e3
                                   : 1),
               kwh >= 1e6   ? "GWh"
               : kwh >= 1e3 ? "MWh"
                            : "kWh");
    return text;
}

static void print_one(const json_t *result, FILE *stream)
{
    const json_t *settings = json_object_get(result, "settings");
    g_autoptr(TextGrid) grid = text_grid_new("ll");
    text_grid_cell(grid, "simulated");
    text_grid_cell(grid, "%s on %.0f nodes, %.0f%% busy over %s",
                   json_get_string(result, "name", ""), json_get_number(settings, "nodes"),
                   100 * json_get_number(result, "utilization"),
                   figure(result, "makespan_s", UNIT_S).text);
    text_grid_cell(grid, "jobs");
    text_grid_cell(grid, "%.0f ran, %.0f dropped, %.0f with a fitted profile, %.0f resizes",
                   json_get_number(result, "jobs"), json_get_number(result, "dropped"),
                   json_get_number(result, "fitted_jobs"), json_get_number(result, "resizes"));
    text_grid_cell(grid, "wait");
    text_grid_cell(grid, "%s on average, %s at most", figure(result, "mean_wait_s", UNIT_S).text,
                   figure(result, "max_wait_s", UNIT_S).text);
    text_grid_cell(grid, "response");
    text_grid_cell(grid, "%s on average, %s at most; bounded slowdown %.4g",
                   figure(result, "mean_response_s", UNIT_S).text,
                   figure(result, "max_response_s", UNIT_S).text,
                   json_get_number(result, "mean_bounded_slowdown"));
    text_grid_cell(grid, "energy");
    text_grid_cell(grid, "%s at the caps, %s by the jobs' models", energy(result, "energy_j").text,
                   energy(result, "drawn_energy_j").text);
    text_grid_row(grid, "peak power", figure(result, "peak_power_w", UNIT_W).text);
    if (json_object_get(result, "cost")) {
        text_grid_cell(grid, "cost");
        text_grid_cell(grid, "%.2f %s", json_get_number(result, "cost"),
                       json_get_string(result, "currency", ""));
    }
    if (json_object_get(result, "carbon_g")) {
        text_grid_cell(grid, "carbon");
        text_grid_cell(grid, "%.1f kg CO2e", json_get_number(result, "carbon_g") / 1e3);
    }
    text_grid_print(grid, "", stream);
}

static void add_if_known(TextGrid *grid, const json_t *result, const char *key, double unit)
{
    if (json_object_get(result, key))
        text_grid_cell(grid, "%.2f", json_get_number(result, key) / unit);
    else
        text_grid_cell(grid, "%s", "");
}

static void print_comparison(const json_t *results, FILE *stream)
{
    const json_t *first = json_array_get(results, 0);
    gboolean has_cost = json_object_get(first, "cost") != NULL;
    gboolean has_carbon = json_object_get(first, "carbon_g") != NULL;
    g_autoptr(TextGrid) grid = text_grid_new("lrrrrrrrrr");
    text_grid_row(grid, "simulated", "dropped", "wait", "longest", "response", "gain", "energy",
                  "peak", has_cost ? "cost" : "", has_carbon ? "kg CO2e" : "");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        double response_s = json_get_number(result, "mean_response_s");
        text_grid_cell(grid, "%s", json_get_string(result, "name", ""));
        text_grid_cell(grid, "%.0f", json_get_number(result, "dropped"));
        text_grid_cell(grid, "%s", figure(result, "mean_wait_s", UNIT_S).text);
        text_grid_cell(grid, "%s", figure(result, "max_wait_s", UNIT_S).text);
        text_grid_cell(grid, "%s", figure(result, "mean_response_s", UNIT_S).text);
        text_grid_cell(grid, response_s > 0 && json_get_number(first, "jobs") > 0 ? "%.2fx" : "-",
                       json_get_number(first, "mean_response_s") / response_s);
        text_grid_cell(grid, "%s", response_s > 0 ? energy(result, "energy_j").text : "-");
        text_grid_cell(grid, "%s", figure(result, "peak_power_w", UNIT_W).text);
        add_if_known(grid, result, "cost", 1);
        add_if_known(grid, result, "carbon_g", 1e3);
    }
    text_grid_print(grid, "", stream);
    fputs("\nWait and response are means. Gain is the first row's response over this row's.\n"
          "Energy and peak count each busy node at its cap.\n",
          stream);
}

void sim_results_print(const json_t *results, FILE *stream)
{
    if (json_array_size(results) == 1)
        print_one(json_array_get(results, 0), stream);
    else
        print_comparison(results, stream);
}
