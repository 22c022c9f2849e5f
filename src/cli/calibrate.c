#include <unistd.h>

#include "base/text.h"
#include "cli/load_steps.h"
#include "job/calibrate/fit.h"
#include "meter/sensors/calibration_file.h"

#define CPU_LEVELS 5

static const Usage USAGE = {
    .name = "calibrate",
    .description =
        "Runs graded loads against the best meter, and fits this machine's own model, which 'run'\n"
        "then uses wherever it has no sensor. The loads are the CPUs at 0, 25, 50, 75 and 100%,\n"
        "memory, and four on a drive. Nothing else should be running. The file that it writes can\n"
        "be copied to like machines, into the same folder or /etc/joulery/calibration.",
    .examples = "  joulery calibrate --disk /scratch\n"
                "  joulery calibrate --ask\n"
                "  joulery calibrate --no-disk --watts 92,160,221,268,305,330\n",
};

static GArray *plan_steps(gboolean with_drive)
{
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(LoadStep));
    for (int i = 0; i < CPU_LEVELS; i++)
        g_array_append_val(steps, ((LoadStep){STRESS_CPU, i / (CPU_LEVELS - 1.0)}));
    for (StressKind kind = STRESS_MEMORY; kind < (with_drive ? N_STRESSES : STRESS_WRITE); kind++)
        g_array_append_val(steps, ((LoadStep){kind, 1}));
    return steps;
}

static json_t *describe_steps(const GArray *steps)
{
    json_t *list = json_array();
    for (guint i = 0; i < steps->len; i++) {
        const LoadStep *step = &g_array_index(steps, LoadStep, i);
        json_array_append_new(
            list, json_pack("{ss sf sf so*}", "load", STRESS_NAMES[step->kind], "busy", step->busy,
                            "disk_bytes_per_s",
                            step->drive_per_s.read_bytes + step->drive_per_s.written_bytes,
                            "power_w", json_real(step_power_w(step))));
    }
    return list;
}

static void print_report(const json_t *document, const char *path)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrrr");
    text_grid_row(grid, "LOAD", "CPUS BUSY", "DRIVE", "POWER");
    size_t i = 0;
    const json_t *step = NULL;
    json_array_foreach (json_object_get(document, "steps"), i, step) {
        text_grid_cell(grid, "%s", json_get_string(step, "load", ""));
        text_grid_cell(grid, "%.0f%%", 100 * json_get_number(step, "busy"));
        text_grid_cell(grid, "%s/s",
                       quantity_format(json_get_number(step, "disk_bytes_per_s"), UNIT_BYTE).text);
        text_grid_cell(grid, "%s", quantity_format(json_get_number(step, "power_w"), UNIT_W).text);
    }
    text_grid_print(grid, "  ", stdout);
    g_autoptr(json_t) parts = json_join_keys(json_object_get(document, "parts"), ", ");
    printf("\nPower is of %s.\nCalibrated: %s%s.\nWrote %s\n",
           json_get_string(document, "meter", ""), json_string_value(parts),
           json_object_size(json_object_get(document, "drives")) ? ", and a drive" : "; no drive",
           path);
}

static json_t *calibrate(const LoadStepsOptions *options, const char *folder, char **path,
                         GError **error)
{
    int file = folder ? stress_open_file(folder, error) : -1;
    if (folder && file < 0)
        return NULL;
    g_autoptr(GArray) steps = plan_steps(folder != NULL);
    g_autoptr(Sensors) sensors = load_steps_run(options, steps, file, error);
    if (file >= 0)
        close(file);
    g_autoptr(Calibration) calibration =
        sensors ? calibration_fit(steps, &sensors->machine, error) : NULL;
    if (!calibration)
        return NULL;

    json_t *document = calibration_to_json(calibration, &sensors->machine);
    json_object_set_new(document, "meter", json_string(load_steps_meter_name(options, sensors)));
    json_object_set_new(document, "steps", describe_steps(steps));
    if (!*path) {
        *path = calibration_own_path(&sensors->machine);
        g_autofree char *parent = g_path_get_dirname(*path);
        g_mkdir_with_parents(parent, 0755);
    }
    return document;
}

int main(int argc, char **argv)
{
    static LoadStepsOptions options = {.needs_idle = TRUE};
    g_autofree char *folder = NULL, *path = NULL;
    gboolean json = FALSE, no_disk = FALSE;
    const GOptionEntry entries[] = {
        {"disk", 0, 0, G_OPTION_ARG_FILENAME, &folder,
         "Load the drive that holds this folder, with a 256 MB file (default: /var/tmp)", "DIR"},
        {"no-disk", 0, 0, G_OPTION_ARG_NONE, &no_disk, "Leave the drives alone", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
         "Write here, and not where 'run' will find it", "FILE"},
        LOAD_STEPS_OPTIONS(&options),
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        (path && !cli_check_writable(path, &error)))
        return cli_fail(error);
    g_autoptr(json_t) document = calibrate(&options,
                                           no_disk  ? NULL
                                           : folder ? folder
                                                    : "/var/tmp",
                                           &path, &error);
    if (!document)
        return cli_fail(error);

    /* Exported first, so that the measurements survive if the calibration cannot be saved. */
    if (!cli_export_json(document, path, &error)) {
        cli_print_json(document);
        return cli_fail(error);
    }
    if (json)
        return cli_print_json(document);
    print_report(document, path);
    return cli_done();
}
