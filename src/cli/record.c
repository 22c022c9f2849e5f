#include <signal.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "cli/cli.h"
#include "cli/find_run.h"
#include "cli/views/summary_view.h"
#include "job/recorder.h"
#include "runs/store/combine.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define LONGEST_S (366 * 86400.0)

static const Usage USAGE = {
    .name = "record",
    .operands = "[--merge RUN...]",
    .max_operands = CLI_ANY_NUMBER,
    .description =
        "Meters this whole node, with no command, until Ctrl-C, SIGTERM or --duration: for Hadoop\n"
        "or Spark workers and storage servers. Nodes that record under one --name, into one "
        "store,\n"
        "make one run. --merge makes one run of runs that were recorded apart.",
    .examples =
        "  joulery record --duration 10min\n"
        "  pdsh -w worker[1-8] joulery record --name sort-1 --nodelist worker[1-8] --duration 1h\n"
        "  joulery record --merge last copied/20270102-161500-3f9a\n",
};

typedef struct {
    char *name, *nodes, *duration, *rate, *tag, *sysroot;
    gboolean per_core, merge;
} RecordOptions;

/* nohup's SIGHUP stays ignored. Returns FALSE at the deadline. */
static gboolean is_told_to_stop(int64_t deadline_ns)
{
    static sigset_t stops;
    if (!sigismember(&stops, SIGTERM)) {
        struct sigaction hangup;
        sigaction(SIGHUP, NULL, &hangup);
        sigaddset(&stops, SIGINT);
        sigaddset(&stops, SIGTERM);
        sigaddset(&stops, hangup.sa_handler == SIG_IGN ? SIGTERM : SIGHUP);
        sigprocmask(SIG_BLOCK, &stops, NULL);
    }
    struct timespec patience = ns_to_timespec(MAX(0, deadline_ns - clock_now_ns()));
    return sigtimedwait(&stops, NULL, &patience) > 0;
}

static json_t *meter_node(Sensors *sensors, const JobOptions *options, const Launch *launch,
                          double duration_s)
{
    g_autoptr(Recorder) recorder = recorder_new(sensors, options, NULL, launch);
    const Recording *recording = recorder_recording(recorder);
    gboolean is_over = is_told_to_stop(0);
    recorder_start(recorder);
    if (isatty(STDERR_FILENO))
        fputs("Recording. Press Ctrl-C to stop.\n", stderr);
    int64_t end_ns = recording->start_ns + (int64_t)(duration_s * 1e9);
    while (!is_over) {
        is_over =
            is_told_to_stop(MIN(recorder_due_ns(recorder), end_ns)) || clock_now_ns() >= end_ns;
        recorder_tick(recorder);
    }
    g_autoptr(json_t) records = json_pack("[O]", recorder_finish(recorder, 0));
    const char *folder = run_writer_folder(recording->writer);
    json_t *summary = folder && launch ? summary_load(folder, NULL) : NULL;
    return summary ? summary : summary_merge(records);
}

static json_t *record(const RecordOptions *choices, const char *store, GError **error)
{
    double duration_s = LONGEST_S;
    g_autoptr(json_t) labels = json_pack("{so* so*}", "tag", json_text(choices->tag),
                                         "expected_nodes", json_text(choices->nodes));
    JobOptions options = {.command = (char *[]){"joulery", "record", choices->name, NULL},
                          .store = store,
                          .labels = labels};
    g_auto(GStrv) nodes = hostlist_expand(choices->nodes ? choices->nodes : "", error);
    Sysroot *root = NULL;
    if (!nodes || !job_parse_rate(choices->rate, &options.rate_hz, error) ||
        (choices->duration &&
         !quantity_parse("--duration", choices->duration, UNIT_S, &duration_s, error)) ||
        !(root = sysroot_new(choices->sysroot, error)))
        return NULL;

    /* Every node is rank 0, so one that records under a name again starts a new run. */
    Launch launch = {0};
    if (choices->name) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, choices->name, -1);
        g_snprintf(launch.key, sizeof launch.key, "record-%s", digest);
        json_object_set_new(labels, "launch",
                            json_pack("{ss s[i]}", "key", launch.key, "ranks", 0));
    }
    g_autoptr(Sensors) sensors =
        sensors_open(root, SENSORS_WAIT_FOR_SLOW | (choices->per_core ? SENSORS_PER_CORE : 0));
    return meter_node(sensors, &options, choices->name ? &launch : NULL,
                      MIN(duration_s, LONGEST_S));
}

static json_t *merge(char **names, const char *store, GError **error)
{
    g_auto(GStrv) folders = g_new0(char *, g_strv_length(names) + 1);
    for (int i = 0; names[i]; i++) {
        if (!(folders[i] = cli_find_run(store, names[i], error)))
            return NULL;
    }
    g_autofree char *folder = combine_runs(store, folders, error);
    return folder ? summary_load(folder, error) : NULL;
}

int main(int argc, char **argv)
{
    static RecordOptions choices;
    g_autofree char *store_option = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &choices.duration, "Stop after this long",
         "TIME"},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &choices.name,
         "Join the other nodes that record under this name", "NAME"},
        {"nodelist", 0, 0, G_OPTION_ARG_FILENAME, &choices.nodes,
         "The nodes that should, so that the run can name any that did not", "LIST"},
        {"merge", 0, 0, G_OPTION_ARG_NONE, &choices.merge,
         "Record nothing, and make one run of the RUNs", NULL},
        {"rate", 0, 0, G_OPTION_ARG_FILENAME, &choices.rate, "Samples a second, as for 'run'",
         "HZ"},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME, &choices.tag, "A name for this kind of job", "NAME"},
        CLI_OPTION_PER_CORE(&choices.per_core),
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        CLI_OPTION_SYSROOT(&choices.sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    if (choices.merge ? argc < 3 : argc > 1) {
        error_input(&error, choices.merge
                                ? "--merge needs two runs or more"
                                : "'record' takes no command; to measure one, use 'joulery run'");
        return cli_fail(error);
    }

    g_autofree char *store = store_locate(store_option);
    g_autoptr(json_t) summary =
        choices.merge ? merge(argv + 1, store, &error) : record(&choices, store, &error);
    if (!summary)
        return cli_fail(error);
    if (json)
        return cli_print_json(summary);
    summary_print(summary, TRUE, stdout);
    return cli_done();
}
