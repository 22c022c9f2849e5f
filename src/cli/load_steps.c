#include "cli/load_steps.h"

#include "base/progress_bar.h"

#define LEAST_STEP_S 0.05
#define MOST_IDLE_BUSY 0.25

static gboolean parse_watts(const char *what, const char *text, double *power_w, GError **error)
{
    return quantity_parse(what, text, UNIT_W, power_w, error) &&
           (*power_w > 0 || error_input(error, "%s: a machine draws more than 0 W", what));
}

static gboolean ask_user(const LoadStep *step, double *node_w, G_GNUC_UNUSED gpointer data,
                         GError **error)
{
    for (char line[80];;) {
        fprintf(stderr, "Load: %s at %.0f%%. Watts on the meter now? ", STRESS_NAMES[step->kind],
                100 * step->level);
        if (!fgets(line, sizeof line, stdin))
            return error_input(error, "the input ended before every load had its watts");
        g_autoptr(GError) mistake = NULL;
        if (parse_watts("watts", g_strstrip(line), node_w, &mistake))
            return TRUE;
        cli_warn(mistake->message);
    }
}

static gboolean take_listed(G_GNUC_UNUSED const LoadStep *step, double *node_w, gpointer list,
                            G_GNUC_UNUSED GError **error)
{
    *node_w = g_array_index((GArray *)list, double, 0);
    g_array_remove_index(list, 0);
    return TRUE;
}

static gboolean parse_list(const char *text, guint n_steps, GArray *list, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    g_array_set_size(list, g_strv_length(items));
    for (guint i = 0; i < list->len; i++) {
        if (!parse_watts("--watts", g_strstrip(items[i]), &g_array_index(list, double, i), error))
            return FALSE;
    }
    return list->len == n_steps ||
           error_input(error, "--watts has %u values, but there are %u loads", list->len, n_steps);
}

static gboolean check_idle(const LoadStep *step, GError **error)
{
    return step->busy <= MOST_IDLE_BUSY ||
           error_failed(error,
                        "the CPUs are %.0f%% busy with other work, so the idle power cannot be "
                        "found; try again with nothing else running",
                        100 * step->busy);
}

static void warn_of_range(const GArray *steps)
{
    double idle = g_array_index(steps, LoadStep, 0).busy, full = 0;
    for (guint i = 0; i < steps->len; i++)
        full = MAX(full, g_array_index(steps, LoadStep, i).busy);
    g_autofree char *warning =
        g_strdup_printf("the CPUs were %.0f%% busy at idle and %.0f%% at full load, so this is not "
                        "the machine's whole range",
                        100 * idle, 100 * full);
    if (idle > 0.1 || full < 0.9)
        cli_warn(warning);
}

Sensors *load_steps_run(const LoadStepsOptions *options, GArray *steps, int file, GError **error)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(double));
    LoadRunner runner = {.file = file,
                         .ask = options->watts ? take_listed
                                : options->ask ? ask_user
                                               : NULL,
                         .ask_data = list};
    Sysroot *root = NULL;
    if ((options->watts && !parse_list(options->watts, steps->len, list, error)) ||
        (options->step &&
         !quantity_parse("--step", options->step, UNIT_S, &runner.step_s, error)) ||
        !(root = sysroot_new(options->sysroot, error)))
        return NULL;
    g_autoptr(Sensors) sensors = runner.sensors = sensors_open(root, SENSORS_WAIT_FOR_SLOW);
    if (!runner.ask && !step_best_meter(sensors)) {
        error_failed(error, "this machine has no meter that can be read (see 'joulery sensors'); "
                            "with a wall meter at hand, use --ask");
        return NULL;
    }
    runner.step_s = options->step ? MAX(runner.step_s, LEAST_STEP_S) : step_default_s(sensors);

    ProgressBar progress = progress_bar_start("loads", (int)steps->len, runner.ask == ask_user);
    gboolean is_well = TRUE;
    for (guint i = 0; i < steps->len && is_well; i++) {
        progress_bar_update(&progress, (int)i);
        LoadStep *step = &g_array_index(steps, LoadStep, i);
        is_well = step_run(&runner, step, error) &&
                  (i > 0 || !options->needs_idle || check_idle(step, error));
    }
    progress_bar_finish(&progress);
    if (is_well)
        warn_of_range(steps);
    return is_well ? g_steal_pointer(&sensors) : NULL;
}

const char *load_steps_meter_name(const LoadStepsOptions *options, const Sensors *sensors)
{
    if (options->ask || options->watts)
        return "the whole machine, as typed in";
    return g_str_equal(step_best_meter(sensors), "node") ? "the whole machine, measured"
                                                         : "the processors and memory, measured";
}
