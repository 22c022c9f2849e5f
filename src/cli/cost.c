#include "runs/report/cost.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/find_run.h"
#include "model/tables/rates.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

static const Usage USAGE = {
    .name = "cost",
    .operands = "[RUN]",
    .max_operands = 1,
    .description =
        "Gives a run's cost and carbon from your own rates, which may change during the\n"
        "run. RUN is 'last' by default.",
    .examples = "  joulery cost --price 0.30EUR/kWh --carbon 350g/kWh --pue 1.3\n"
                "  joulery cost 4711 --price day-ahead.csv --price-unit EUR/MWh\n",
};

static void print_bill(const json_t *summary)
{
    const json_t *bill = json_object_get(summary, "bill");
    g_autoptr(TextGrid) grid = text_grid_new("ll");
    text_grid_row(grid, "run", json_get_string(summary, "id", ""));
    Energy energy = figures_read(summary).total.job;
    text_grid_cell(grid, "energy");
    text_grid_cell(grid, "%.4g kWh, %s", energy.value_j / J_PER_KWH, BASIS_NAMES[energy.basis]);
    if (json_object_get(bill, "pue")) {
        text_grid_cell(grid, "facility");
        text_grid_cell(grid, "%.4g kWh at a PUE of %g",
                       json_get_number(bill, "facility_energy_kwh"), json_get_number(bill, "pue"));
    }
    if (json_object_get(bill, "cost")) {
        text_grid_cell(grid, "cost");
        text_grid_cell(grid, "%.6g %s", json_get_number(bill, "cost"),
                       json_get_string(bill, "currency", ""));
    }
    if (json_object_get(bill, "carbon_g")) {
        text_grid_cell(grid, "carbon");
        text_grid_cell(grid, "%.4g kg CO2e", json_get_number(bill, "carbon_g") / 1e3);
    }
    text_grid_print(grid, "", stdout);
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL;
    gboolean json = FALSE;
    TariffOptions rates = {0};
    const GOptionEntry entries[] = {
        TARIFF_OPTIONS(&rates), CLI_OPTION_JSON(&json), CLI_OPTION_STORE(&store_option), {NULL}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Tariff) tariff = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !(tariff = tariff_read(&rates, &error)))
        return cli_fail(error);
    if (!tariff->price && !tariff->carbon) {
        error_input(&error, "cost needs --price or --carbon: it assumes no rate of its own");
        return cli_fail(error);
    }

    g_autofree char *store = store_locate(store_option);
    g_autofree char *folder = cli_find_run(store, argc > 1 ? argv[1] : "last", &error);
    g_autoptr(json_t) summary = folder ? summary_load(folder, &error) : NULL;
    if (!summary || !cost_add(summary, folder, tariff, &error))
        return cli_fail(error);
    if (json)
        return cli_print_json(summary);
    print_bill(summary);
    return cli_done();
}
