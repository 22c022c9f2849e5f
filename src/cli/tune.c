#include <signal.h>
#include <string.h>

#include "base/table/table.h"
#include "cli/cli.h"
#include "cli/views/tuning_view.h"
#include "job/tune/controls.h"
#include "job/tune/openmp.h"
#include "job/tune/request.h"
#include "job/tune/session.h"
#include "job/tune/template.h"
#include "meter/usage/launch.h"
#include "runs/store/store.h"

#define MAX_GRID_RUNS 100000

static const Usage USAGE = {
    .name = "tune",
    .operands = "[--] COMMAND...",
    .max_operands = CLI_ANY_NUMBER,
    .runs_command = TRUE,
    .description =
        "Finds the settings with which a command uses least, and confirms the gain against the\n"
        "default. A list is A,B,C; it may hold ranges such as 1..8, 10..50+10 and 1..64*2, and "
        "'\\,'\n"
        "for a comma. Scripts get each parameter as $NAME. An interrupted search resumes when it "
        "is\n"
        "started again.",
    .examples =
        "  joulery tune --openmp -- ./solver\n"
        "  joulery tune --env OMP_NUM_THREADS='1..64*2' --param BLOCK=32,64,128 -- ./lu -b "
        "{BLOCK}\n"
        "  joulery tune --grid --param CC=gcc,clang --param OPT=-O2,-O3 --build 'make -B' ./app\n"
        "  joulery tune --freq all --max-slowdown 5% --check 'grep -q PASSED' ./solver\n",
};

#define TEXT(name, place, help, placeholder)                                                       \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, place, help, placeholder                                \
    }
#define FLAG(name, place, help)                                                                    \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, place, help, NULL                                           \
    }
#define CONTROL(control)                                                                           \
    TEXT(CONTROLS[control].name, &request.controls[control], "Try these values of run's option",   \
         (control) == CONTROL_GOVERNOR || (control) == CONTROL_NODE_CAP ? "LIST" : "LIST|all")

/* The program has to be built before it can be looked at. */
static gboolean add_openmp(const TuneRequest *request, TuneSpec *spec, Runner *runner,
                           GError **error)
{
    g_auto(GStrv) command = template_fill(spec->command, spec->space, spec->space->as_is);
    OpenmpOptions wanted = {.command = command,
                            .is_checked = spec->hooks[HOOK_CHECK] != NULL,
                            .libomp = request->libomp,
                            .store = spec->job.store};
    return runner_build(runner, POINT_AS_IS, error) &&
           openmp_propose(spec->space, &wanted, spec->notes, error);
}

static gboolean check_feasible(const TuneSpec *spec, GError **error)
{
    double n_runs = (double)space_size(spec->space) * spec->repeats;
    g_autofree char *program = g_find_program_in_path(spec->command[0]);
    if (spec->space->n_axes == 0)
        return error_input(
            error,
            "there is nothing to vary: give --openmp, --env, --param, --rows or a clock or cap");
    if (spec->method == METHOD_GRID && n_runs > MAX_GRID_RUNS)
        return error_input(
            error, "the grid would take %.0f runs, and the limit is %d; search it with --runs",
            n_runs, MAX_GRID_RUNS);
    if (launch_detect(&(Launch){0}))
        return error_input(error,
                           "tune cannot work within one rank; put the launcher in its command");
    return program || spec->hooks[HOOK_BUILD] || spec->hooks[HOOK_PREPARE] ||
           strchr(spec->command[0], '{') || space_has(spec->space, "PATH", VARIABLE_ENV) ||
           error_input(error, "cannot find the program '%s'", spec->command[0]);
}

int main(int argc, char **argv)
{
    g_auto(TuneRequest) request = {0};
    g_autofree char *store_option = NULL, *sysroot = NULL, *export = NULL;
    gboolean is_fresh = FALSE, is_dry = FALSE;
    const GOptionEntry entries[] = {
        FLAG("openmp", &request.openmp, "Try the OpenMP settings to which the program can respond"),
        TEXT("libomp", &request.libomp, "With it, also try this LLVM runtime in place of GNU's",
             "FILE"),
        {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.env,
         "Try these values of a variable; an empty one unsets it", "NAME=LIST"},
        {"param", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.params,
         "Try these in place of {NAME}; the first is the default", "NAME=LIST"},
        TEXT("rows", &request.rows, "Try each row of a table, whose columns are parameters",
             "FILE"),
        TEXT("columns", &request.columns, "Their names, where it has no header", "A,B,...|swim"),
        TABLE_OPTION_DECIMAL(&request),
        CONTROL(CONTROL_FREQ),
        CONTROL(CONTROL_GOVERNOR),
        CONTROL(CONTROL_UNCORE_FREQ),
        CONTROL(CONTROL_GPU_FREQ),
        CONTROL(CONTROL_CPU_CAP),
        CONTROL(CONTROL_DRAM_CAP),
        CONTROL(CONTROL_GPU_CAP),
        CONTROL(CONTROL_NODE_CAP),
        TEXT("space", &request.file, "Take the space, other options and the command from a file",
             "FILE"),
        TEXT("build", &request.hooks[HOOK_BUILD], "Run this whenever the parameters change",
             "SCRIPT"),
        TEXT("prepare", &request.hooks[HOOK_PREPARE], "Run this before each trial", "SCRIPT"),
        TEXT("check", &request.hooks[HOOK_CHECK],
             "Run this on each trial's output; if it fails, so does the trial", "SCRIPT"),
        TEXT("minimize", &request.minimize, "What to minimize (default: energy)",
             "energy|time|edp"),
        TEXT("max-slowdown", &request.max_slowdown,
             "How much longer than the default the best may take", "P%"),
        TEXT("runs", &request.runs, "Run the command at most N times (default: 36)", "N"),
        FLAG("random", &request.random, "Spend them on a random sample"),
        FLAG("grid", &request.grid, "Run every combination"),
        TEXT("repeat", &request.repeat, "With --grid, run each N times (default: 3)", "N"),
        TEXT("timeout", &request.timeout,
             "End a trial after this long (default: 20 times the slowest)", "TIME"),
        TEXT("seed", &request.seed, "Make the same random choices as before", "N"),
        TEXT("counters", &request.counters, "As for run (default: cycles,cache,flops)", "LIST"),
        TEXT("work-pattern", &request.work_pattern, "As for run", "REGEX"),
        CLI_OPTION_HIDE_OUTPUT(&request.hides_output),
        FLAG("fresh", &is_fresh, "Do not resume an interrupted search"),
        FLAG("dry-run", &is_dry, "Print the space, and run no trial"),
        CLI_OPTION_EXPORT_JSON(&export),
        CLI_OPTION_STORE(&store_option),
        CLI_OPTION_SYSROOT(&sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    g_auto(TuneSpec) spec = {.command = g_strdupv(argv + 1)};
    Sysroot *root = NULL;
    if ((request.file && !tune_request_read_file(&request, entries, &spec.command, &error)) ||
        !tune_request_parse(&request, &spec, &error) ||
        (export && !cli_check_writable(export, &error)) || !(root = sysroot_new(sysroot, &error)))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    spec.job.store = store;
    spec.job.sysroot = sysroot;
    g_autoptr(Sensors) sensors = sensors_open(root, 0);
    g_autoptr(Runner) runner = runner_new(&spec, sensors);
    int daemon = -1;
    if (!controls_add(spec.space, request.controls, sysroot_folder(root), &daemon, &error) ||
        (request.openmp && !add_openmp(&request, &spec, runner, &error)) ||
        !check_feasible(&spec, &error))
        return cli_fail(error);
    if (request.openmp || is_dry)
        tuning_print_space(spec.space->dimensions, spec.notes, is_dry ? stdout : stderr);
    if (is_dry)
        return cli_done();

    g_autoptr(json_t) result = tune_session_run(&spec, sensors, runner, is_fresh, &error);
    if (!result)
        return cli_fail(error);
    tuning_print(result, stderr);
    if (export && !cli_export_json(result, export, &error))
        return cli_fail(error);
    /* A shell ends its loop on Ctrl-C only if we die of the signal. */
    if (runner_interrupt(runner) == SIGINT)
        raise(SIGINT);
    return runner_interrupt(runner) ? 128 + runner_interrupt(runner)
                                    : !json_is_object(json_object_get(result, "best"));
}
