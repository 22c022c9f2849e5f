#include "cli/cli.h"
#include "cli/commands.h"
#include "profile/stages.h"

static const Usage USAGE = {
    .name = "mark",
    .operands = "[STAGE]",
    .max_operands = 1,
    .description = "Starts a stage of a script that runs under 'joulery run', and ends the one "
                   "before.\nA stage holds everything that runs during it. Without a meter, this "
                   "does nothing.",
    .examples = "  joulery mark unpack; tar xf data.tar\n"
                "  joulery mark solve; ./solver\n"
                "  joulery mark --end --work 1\n",
};

int mark_main(int argc, char **argv)
{
    gboolean ends = FALSE;
    double work = 0;
    GOptionEntry options[] = {
        {"end", 0, 0, G_OPTION_ARG_NONE, &ends, "End the stage without starting another", NULL},
        {"work", 0, 0, G_OPTION_ARG_DOUBLE, &work, "Report this many units of work done", "N"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, options, &argc, &argv, &error))
        return cli_fail(error);
    const char *stage = argc > 1 ? argv[1] : NULL;
    if (!(work >= 0 && work < G_MAXDOUBLE))
        error_input(&error, "--work takes a number that is not negative");
    else if (stage && (ends || !*stage))
        error_input(&error, "give either a stage's name or --end (see 'joulery mark --help')");
    else if (!stage && !ends && work == 0)
        error_input(&error, "give a stage's name, --end or --work (see 'joulery mark --help')");
    else
        stages_mark(g_getenv(PROBE_VARIABLE), ends ? "" : stage, work, &error);
    return error ? cli_fail(error) : 0;
}
