/* joulery sim: what a budget, more nodes, caps or sleeping would do to a site's own jobs. */
#include "cli/cli.h"
#include "cli/views/sim_view.h"
#include "model/pass_json.h"
#include "model/tables/rates.h"
#include "plan/sim/results.h"
#include "runs/report/page.h"

static const Usage USAGE = {
    .name = "sim",
    .operands = "LOG",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Replays a job log under a scheduling policy and a power budget. LOG is in the Standard\n"
        "Workload Format or from sacct, and may be gzipped. Options that end in ',...' take\n"
        "lists, and every combination is simulated; --caps is one set, except that the policy\n"
        "'uniform' tries each cap alone. Jobs without a fitted profile get an assumed one.",
    .examples =
        "  sacct -aP -S 2024-01-01 -o JobID,JobName,Submit,Elapsed,Timelimit,NNodes >jobs.txt\n"
        "  joulery sim jobs.txt --nodes 400 --sleep-after never,10min --price 0.30EUR/kWh\n"
        "  joulery sim theta.swf.gz --budget 506kW --policy uniform --nodes fill\n"
        "  joulery sim theta.swf.gz --budget 506kW --policy parm --nodes 4800,5100 -o plan.html\n",
};

typedef struct {
    char *words[N_SETTINGS];
    char *profiles, *csv, *page;
    TariffOptions rates;
    int n_threads;
    gboolean json;
} SimOptions;

static gboolean parse(SimOptions *options, int *argc, char ***argv, GError **error)
{
    const GOptionEntry own[] = {
        {"profiles", 0, 0, G_OPTION_ARG_FILENAME, &options->profiles,
         "From 'joulery fit', for jobs of those names", "FILE"},
        TARIFF_OPTIONS(&options->rates),
        {"threads", 0, 0, G_OPTION_ARG_INT, &options->n_threads,
         "Simulations to run at once (default: one for each core)", "N"},
        {"export-csv", 0, 0, G_OPTION_ARG_FILENAME, &options->csv, "Also write the schedule",
         "FILE"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->page, "Also write a page", "FILE"},
        CLI_OPTION_JSON(&options->json),
    };
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    g_autoptr(GPtrArray) helps = g_ptr_array_new_with_free_func(g_free);
    for (int id = 0; id < N_SETTINGS; id++) {
        const SettingInfo *info = &SIM_SETTINGS[id];
        g_ptr_array_add(helps, g_strconcat(info->help, info->fallback ? " (default: " : NULL,
                                           info->fallback, ")", NULL));
        GOptionEntry entry = {
            info->name,       0,          0, G_OPTION_ARG_FILENAME, &options->words[id],
            helps->pdata[id], info->value};
        g_array_append_val(entries, entry);
    }
    g_array_append_vals(entries, own, G_N_ELEMENTS(own));
    return cli_parse(&USAGE, (GOptionEntry *)entries->data, argc, argv, error) &&
           cli_check_count("--threads", options->n_threads, 4096, error) &&
           (!options->csv || cli_check_writable(options->csv, error)) &&
           (!options->page || cli_check_writable(options->page, error));
}

static GHashTable *load_profiles(const char *path, GError **error)
{
    g_autoptr(json_t) document = json_read(path, JSON_LIMIT_MIB, error);
    return document ? profiles_from_json(document, path, error) : NULL;
}

/* Fails if the results would mislead, and warns if they need a caveat. */
static gboolean check_outcomes(const GArray *cases, const json_t *results, const JobLog *log,
                               GError **error)
{
    g_autofree char *said = NULL;
    for (guint i = 0; i < cases->len; i++) {
        const Case *one = &g_array_index(cases, Case, i);
        if (one->setup.scenario.tariff && one->outcome.n_jobs > 0 && !one->outcome.used.is_billed)
            return error_input(error, "the prices or intensities do not cover the simulated time: "
                                      "give --start a date that they do cover");
        g_autofree char *text = results_name_impossible(one, log);
        if (text && cases->len == 1 && one->outcome.n_jobs == 0)
            return error_input(error, "%s", text);
        if (text && g_strcmp0(text, said) != 0) {
            const char *name = json_get_string(json_array_get(results, i), "name", "");
            g_autofree char *warning = g_strconcat(name, ": ", text, NULL);
            cli_warn(warning);
            g_free(said);
            said = g_steal_pointer(&text);
        }
    }
    return TRUE;
}

static gboolean write_files(const SimOptions *options, const GArray *cases, json_t *results,
                            const JobLog *log, const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *title = g_strconcat("Simulation of ", name, NULL);
    g_autoptr(json_t) page = options->page ? results_page(cases, results, log, title) : NULL;
    return (!options->csv || results_write_csv(cases, results, log, options->csv, error)) &&
           (!page || page_write(page, options->page, error));
}

int main(int argc, char **argv)
{
    static SimOptions options;
    options.n_threads = (int)g_get_num_processors();
    g_autoptr(GError) error = NULL;
    g_autoptr(Tariff) tariff = NULL;
    g_autoptr(GHashTable) fitted = NULL;
    g_autoptr(JobLog) log = NULL;
    g_autoptr(GArray) cases = NULL;
    if (!parse(&options, &argc, &argv, &error) || !(tariff = tariff_read(&options.rates, &error)) ||
        (options.profiles && !(fitted = load_profiles(options.profiles, &error))) ||
        !(log = job_log_read(argv[1], options.rates.table, &error)) ||
        !(cases = scenarios_new(options.words, log, &options.rates.table, &error)))
        return cli_fail(error);
    if (!log->is_size_known && !options.words[SET_NODES])
        cli_warn("the log does not give the machine's size, so that of its largest job is taken "
                 "(see --nodes)");

    for (guint i = 0; i < cases->len; i++) {
        Scenario *scenario = &g_array_index(cases, Case, i).setup.scenario;
        scenario->fitted = fitted;
        scenario->tariff = tariff_is_empty(tariff) ? NULL : tariff;
        scenario->keeps_history = options.csv || (options.page && i < RESULTS_MOST_CHARTED);
    }
    scenarios_run(cases, log, options.n_threads);
    g_autoptr(json_t) results = results_to_json(cases, log);
    if (!check_outcomes(cases, results, log, &error) ||
        !write_files(&options, cases, results, log, argv[1], &error))
        return cli_fail(error);
    if (!options.json) {
        sim_results_print(results, stdout);
        return cli_done();
    }
    g_autoptr(json_t) sweep = json_pack("{sO}", "runs", results);
    return cli_print_json(cases->len == 1 ? json_array_get(results, 0) : sweep);
}
