#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/views/sensors_view.h"
#include "job/sensor_survey.h"
#include "node/knobs/knob_survey.h"

static const Usage USAGE = {
    .name = "sensors",
    .description = "Lists every channel on this machine, what contains what, what was denied, and\n"
                   "the step that would unlock it. Then lists the clocks and caps that it has.",
    .examples = "  joulery sensors\n"
                "  joulery sensors --capture machine.json\n"
                "  joulery sensors --sysroot machine.json\n",
};

int sensors_main(int argc, char **argv)
{
    g_autofree char *sysroot = NULL, *capture_path = NULL;
    gboolean json = FALSE, per_core = FALSE;
    const GOptionEntry entries[] = {
        CLI_OPTION_JSON(&json),
        {"capture", 0, 0, G_OPTION_ARG_FILENAME, &capture_path,
         "Also write the machine's description, for a bug report", "FILE"},
        CLI_OPTION_PER_CORE(&per_core),
        CLI_OPTION_SYSROOT(&sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    Sysroot *root = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) || !(root = sysroot_new(sysroot, &error)))
        return cli_fail(error);

    if (capture_path)
        sysroot_start_capture(root);
    g_autoptr(Sensors) sensors =
        sensors_open(root, SENSORS_DUPLICATES | (per_core ? SENSORS_PER_CORE : 0));
    g_autoptr(json_t) survey = survey_sensors(sensors);
    json_t *controls = sysroot_is_capture(root) ? NULL : knobs_survey(root);
    if (!controls && !sysroot_is_capture(root))
        sensors = NULL; /* a driver that hangs still has the root */
    json_object_set_new(survey, "controls", controls);
    if (capture_path) {
        g_autoptr(json_t) capture = sysroot_capture(root);
        json_object_set(capture, "sensors", survey);
        if (!cli_export_json(capture, capture_path, &error))
            return cli_fail(error);
    }

    if (json)
        return cli_print_json(survey);
    sensors_print(survey, stdout);
    return cli_done();
}
