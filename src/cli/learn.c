/* joulery learn: how this node type responds to a control. */
#include <unistd.h>

#include "base/install.h"
#include "base/progress_bar.h"
#include "base/protocol/client.h"
#include "cli/settings_options.h"
#include "job/job.h"
#include "plan/tags/learned.h"
#include "runs/store/store.h"

static const Usage USAGE = {
    .name = "learn",
    .description =
        "Runs a set of kernels at every setting, and stores how this node type responds. Tags "
        "then\n"
        "predict from it after one run. Use a quiet node that you have to yourself. To serve all\n"
        "users, copy the file that it names to /etc/joulery/models and make it readable.",
    .examples =
        "  joulery learn\n"
        "  joulery learn --vary gpu-cap --kernel './gemm 8192' --kernel ./stream --kernel ./fft\n",
};

typedef struct {
    Sensors *sensors;
    TagScope scope;
    GPtrArray *sweeps;
} Learning;

static void learning_clear(Learning *learning)
{
    tag_scope_clear(&learning->scope);
    g_ptr_array_unref(learning->sweeps);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Learning, learning_clear)

static gboolean run_kernel(Learning *learning, char **command, double setting, Observation *run,
                           GError **error)
{
    g_autoptr(json_t) labels = json_pack("{ss}", "tag", "learn");
    JobOptions options = {.command = command, .labels = labels};
    options.job_settings.settings.values[learning->scope.control] = setting;
    JobResult result = job_run(learning->sensors, &options, error);
    g_autoptr(json_t) summary = result.summary;
    if (!summary)
        return FALSE;
    TagRun tag_run = tag_scope_run(&learning->scope, summary);
    if (tag_run.has_failed || result.end.interrupt)
        return error_failed(error, "'%s' failed or was disturbed, so nothing is stored",
                            command[0]);
    *run = tag_run.run;
    return tag_scope_is_measured(&learning->scope, summary) ||
           error_failed(error, "no sensor shows what %s does to the power (see 'joulery sensors')",
                        CONTROLS[learning->scope.control].name);
}

/* A first, short run finds how many rounds of a built-in kernel take about `time_s`. */
static GStrv size_kernel(Learning *learning, const char *name, double time_s, GError **error)
{
    g_auto(GStrv) command = g_new0(char *, 4);
    command[0] = install_path("libexec/joulery", "joulery-kernel");
    command[1] = g_strdup(name);
    Observation run = {0};
    double rounds = 1;
    while (run.time_s < time_s / 2) {
        g_free(command[2]);
        command[2] = g_strdup_printf("%.0f", rounds);
        if (!run_kernel(learning, command, learning->scope.default_setting, &run, error))
            return NULL;
        rounds *= MIN(16, time_s / run.time_s);
    }
    return g_steal_pointer(&command);
}

static gboolean sweep_kernels(Learning *learning, char **names, gboolean are_built_in,
                              double time_s, GError **error)
{
    const GArray *choices = learning->scope.choices;
    ProgressBar progress =
        progress_bar_start("runs", (int)(g_strv_length(names) * choices->len), FALSE);
    gboolean is_fine = TRUE;
    for (int k = 0; names[k] && is_fine; k++) {
        g_auto(GStrv) command = NULL;
        is_fine = are_built_in ? (command = size_kernel(learning, names[k], time_s, error)) != NULL
                               : g_shell_parse_argv(names[k], NULL, &command, error);
        Sweep *sweep = g_array_set_size(sweep_new(), choices->len);
        g_ptr_array_add(learning->sweeps, sweep);
        for (guint i = 0; i < choices->len && is_fine; i++) {
            progress_bar_update(&progress, (int)(k * choices->len + i));
            is_fine = run_kernel(learning, command, g_array_index(choices, double, i),
                                 &g_array_index(sweep, Observation, i), error);
        }
    }
    progress_bar_finish(&progress);
    return is_fine;
}

static char *learn(Learning *learning, const char *store, char **kernels, double time_s,
                   GError **error)
{
    static char *built_in[] = {"integer", "floating", "stream", "chase", "mixed", "serial", NULL};
    if (!kernels && g_str_has_prefix(CONTROLS[learning->scope.control].name, "gpu")) {
        error_input(error, "the built-in kernels do not use GPUs; give three or more programs that "
                           "do with --kernel");
        return NULL;
    }
    /* The connection also keeps a private daemon alive from one run to the next. */
    int daemon = daemon_connect_or_start(sysroot_folder(learning->sensors->root), error);
    if (daemon < 0)
        g_prefix_error(error, "cannot vary %s: ", CONTROLS[learning->scope.control].name);
    g_autoptr(json_t) offer =
        daemon < 0 ? NULL : job_settings_ask_offer(daemon, learning->scope.control, error);
    if (!offer)
        return NULL;
    sensors_describe_machine(learning->sensors, offer);
    learning->scope.node_type = json_get_string(offer, "node_type", "");
    tag_scope_take_offer(&learning->scope, offer);

    char **names = kernels ? kernels : built_in;
    gboolean is_swept = sweep_kernels(learning, names, !kernels, time_s, error);
    close(daemon);
    return is_swept ? learned_save(store, &learning->scope, names, learning->sweeps, error) : NULL;
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *sysroot = NULL, *vary = NULL, *time = NULL;
    g_auto(GStrv) kernels = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        CLI_OPTION_VARY(&vary),
        {"kernel", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &kernels,
         "A command to use in place of the built-in kernels; give several", "COMMAND"},
        {"step", 0, 0, G_OPTION_ARG_FILENAME, &time,
         "About how long each built-in kernel runs at each setting (default: 2s)", "TIME"},
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        CLI_OPTION_SYSROOT(&sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_auto(Learning)
        learning = {.sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    double time_s = 2;
    Sysroot *root = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !job_settings_parse_varied(vary, &learning.scope.control, &error) ||
        (time && !quantity_parse("--step", time, UNIT_S, &time_s, &error)) ||
        !(root = sysroot_new(sysroot, &error)))
        return cli_fail(error);

    g_autoptr(Sensors) sensors = sensors_open(root, FALSE);
    learning.sensors = sensors;
    g_autofree char *store = store_locate(store_option);
    int output = cli_divert_output(json);
    g_autofree char *path = learn(&learning, store, kernels, MAX(time_s, 0.01), &error);
    cli_restore_output(output);
    if (!path)
        return cli_fail(error);
    g_autoptr(json_t) result =
        json_pack("{so si si}", "path", json_text(path), "kernels", (int)learning.sweeps->len,
                  "settings", (int)learning.scope.choices->len);
    if (json)
        return cli_print_json(result);
    printf("Ran %u kernels at %u settings, and stored the results in\n%s\n", learning.sweeps->len,
           learning.scope.choices->len, path);
    return cli_done();
}
