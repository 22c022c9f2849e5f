#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/flag.h"
#include "base/progress_bar.h"
#include "base/quantity.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/settings_options.h"
#include "cli/views/summary_view.h"
#include "job/counter_names.h"
#include "job/job.h"
#include "plan/tags/energy_options.h"
#include "profile/work_counter.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define MAX_REPEATS 100000

static const Usage USAGE = {
    .name = "run",
    .operands = "[--] COMMAND...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .runs_command = TRUE,
    .description =
        "Runs a command, stores its run, and prints on standard error how much energy it used.\n"
        "The command's streams, signals and exit status pass through. As with env, the status is\n"
        "125 if joulery fails, 126 if the command cannot be run, and 127 if it is not found.",
    .examples = "  joulery run xz -k data.tar\n"
                "  joulery run --repeat 10 --export-json solver.json -- ./solver -n 4096\n"
                "  joulery run --tag solver --policy min-energy --max-slowdown 5% ./solver\n"
                "  srun -N 4 joulery run ./solver\n",
};

/* If a standard stream is closed, a file that we open could take its descriptor and receive the
 * summary. So /dev/null takes it first. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

/* Stops at the first run that fails or is interrupted, since that one would spoil the mean. */
static JobResult run_repeatedly(Sensors *sensors, const JobOptions *options, int count,
                                GError **error)
{
    g_autoptr(json_t) runs = json_array();
    ProgressBar progress = progress_bar_start("runs", count, isatty(STDOUT_FILENO));
    g_auto(Streams) streams = streams_open(FALSE);
    JobResult result = {0};
    for (int i = 0; i < count && result.end.status == 0 && !result.end.interrupt; i++) {
        progress_bar_update(&progress, i);
        const char *first = json_get_string(json_array_get(runs, 0), "id", NULL);
        json_object_set_new(options->labels, "repeat",
                            json_pack("{si si ss*}", "number", i + 1, "of", count, "first", first));
        result = count > 1 ? job_run_again(sensors, options, &streams, error)
                           : job_run(sensors, options, error);
        if (i == 0 || (result.end.status == 0 && !result.end.interrupt))
            json_array_append(runs, result.summary);
        g_clear_pointer(&result.summary, json_decref);
    }
    progress_bar_finish(&progress);

    if (json_array_size(runs) > 0)
        result.summary = summary_mean(runs);
    if (result.summary && (int)json_array_size(runs) < count) {
        json_object_set_new(result.summary, "exit_status", json_integer(result.end.status));
        flag_add(json_object_get(result.summary, "flags"), FLAG_REPEATS_CUT,
                 "a run failed or was interrupted, so the figures are of %zu of the %d runs",
                 json_array_size(runs), count);
    }
    return result;
}

static JobResult measure(const JobOptions *options, int repeats, GError **error)
{
    JobResult failure = {{EXIT_OWN_FAILURE}};
    g_autoptr(Sysroot) root = sysroot_new(options->sysroot, error);
    Launch launch;
    if (!root)
        return failure;
    if (launch_detect(&launch)) {
        if (repeats == 0)
            return job_run_rank(&launch, options, error);
        error_input(error, "--repeat cannot work within one rank; repeat the launcher instead");
        return failure;
    }
    g_autoptr(Sensors) sensors =
        sensors_open(g_steal_pointer(&root), options->per_core ? SENSORS_PER_CORE : 0);
    return repeats ? run_repeatedly(sensors, options, repeats, error)
                   : job_run(sensors, options, error);
}

static gboolean check_counters(const char *list, GError **error)
{
    g_autoptr(GArray) terms = list ? counter_terms(list, error) : NULL;
    return !list || terms;
}

int run_main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *sysroot = NULL, *rate = NULL, *tag = NULL,
                    *export = NULL, *pattern = NULL, *counters = NULL;
    int repeats = G_MININT;
    gboolean quiet = FALSE, openmp = FALSE, mpi = FALSE, per_core = FALSE, this_node = FALSE;
    const GOptionEntry own_entries[] = {
        {"rate", 0, 0, G_OPTION_ARG_FILENAME, &rate,
         "Samples a second, up to 1000 (default: 50, and fewer as the job ages)", "HZ"},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME, &tag, "A name for this kind of job", "NAME"},
        {"repeat", 0, 0, G_OPTION_ARG_INT, &repeats,
         "Run N times, and give the mean and its confidence interval", "N"},
        CLI_OPTIONS_PROBES(&openmp, &mpi),
        {"work-pattern", 0, 0, G_OPTION_ARG_FILENAME, &pattern,
         "Count a unit of work for each line of output that matches", "REGEX"},
        {"counters", 0, 0, G_OPTION_ARG_FILENAME, &counters,
         "Count events, by perf's or PAPI's names, or basic, cache, tlb, flops or all", "LIST"},
        CLI_OPTION_PER_CORE(&per_core),
        {"this-node", 0, 0, G_OPTION_ARG_NONE, &this_node,
         "In a Slurm allocation, leave the other nodes out", NULL},
        CLI_OPTION_EXPORT_JSON(&export),
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no summary", NULL},
        CLI_OPTION_STORE(&store_option),
        CLI_OPTION_SYSROOT(&sysroot),
        {NULL},
    };
    g_auto(SettingsOptions) job_settings = {0};
    g_autofree GOptionEntry *entries = settings_options_append(&job_settings, own_entries);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) labels = json_object();
    g_autoptr(GRegex) work_pattern = NULL;
    JobOptions options = {.labels = labels};
    reserve_standard_streams();
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !tag_check_name("--tag", tag, &error) ||
        !settings_options_parse(&job_settings, tag, &options.job_settings, &error) ||
        !job_parse_rate(rate, &options.rate_hz, &error) || !check_counters(counters, &error) ||
        (repeats != G_MININT && !cli_check_count("--repeat", repeats, MAX_REPEATS, &error)) ||
        (pattern && !(work_pattern = work_counter_pattern(pattern, &error))) ||
        (export && !cli_check_writable(export, &error))) {
        cli_fail(error);
        return EXIT_OWN_FAILURE;
    }

    g_autofree char *store = store_locate(store_option);
    options.command = argv + 1;
    options.store = store;
    options.openmp = openmp;
    options.mpi = mpi;
    options.counters = counters;
    options.per_core = per_core;
    options.this_node = this_node;
    options.work_pattern = work_pattern;
    options.sysroot = sysroot;
    json_object_set_new(labels, "tag", json_text(tag));
    JobResult result = measure(&options, MAX(repeats, 0), &error);
    g_autoptr(json_t) summary = result.summary;

    /* The summary is written in one piece, so that other ranks' output cannot split it. */
    static char buffer[BUFSIZ];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    if (summary && !quiet)
        summary_print(summary, TRUE, stderr);
    if (summary && export && !error && !cli_export_json(summary, export, &error))
        result.end.status = result.end.status ? result.end.status : EXIT_OWN_FAILURE;
    if (error)
        cli_fail(error);
    fflush(stderr);

    /* A shell ends its loop on Ctrl-C only if the command dies of the signal. */
    if (result.end.interrupt == SIGINT && result.end.status == 128 + SIGINT)
        raise(SIGINT);
    return result.end.status;
}
