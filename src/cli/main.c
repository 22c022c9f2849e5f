/* The front program: finds the command and runs it. */
#include <string.h>
#include <unistd.h>

#include "base/flag.h"
#include "base/install.h"
#include "cli/cli.h"
#include "cli/commands.h"

typedef struct {
    const char *name;
    const char *summary;
    int (*main)(int argc, char **argv); /* NULL: the program libexec/joulery/joulery-NAME */
} Command;

/* A row with no name is the heading of the commands below it. man/CMakeLists.txt reads these rows,
 * so keep each on one line. */
static const Command COMMANDS[] = {
    {NULL, "Start here"},
    {"run", "Measure the energy that a command uses", run_main},
    {"show", "Print a stored run's summary", show_main},
    {"list", "List stored runs", NULL},
    {"compare", "Say whether a change saved energy", NULL},
    {"report", "Write a page that shows where the energy went", NULL},
    {"sensors", "List this machine's power sensors", sensors_main},
    {NULL, "Measure in other ways"},
    {"mark", "Start a stage of a measured script", mark_main},
    {"record", "Measure a whole node, with no command", NULL},
    {"import", "Store the logs of other tools as a run", NULL},
    {"check", "Check that this machine's sensors can be trusted", NULL},
    {"collector", "Test or control a collector (a BMC or an external meter)", NULL},
    {NULL, "Work with stored runs"},
    {"export", "Write the traces of a run for other tools", NULL},
    {"cost", "Give the cost and carbon of a run", NULL},
    {"regress", "Fit one column of a table on others", NULL},
    {"prune", "Delete old runs", NULL},
    {NULL, "Save energy"},
    {"tune", "Find the settings with which a program uses least", NULL},
    {"tags", "Show what tagged jobs would use at each setting", NULL},
    {"learn", "Learn how this node type responds to clocks or caps", NULL},
    {"predict", "Predict time and energy at other clocks or caps, from tables", NULL},
    {NULL, "Model a machine's power"},
    {"estimate", "Estimate machines' power from their specifications", NULL},
    {"calibrate", "Fit this machine's own power model against a meter", NULL},
    {"proportion", "Show how closely power follows load", NULL},
    {NULL, "Plan a cluster's power budget"},
    {"fit", "Fit how applications respond to nodes, clocks and caps", NULL},
    {"allocate", "Choose the nodes and power of jobs within a budget", NULL},
    {"sim", "Replay a job log under a power budget", NULL},
    {NULL, "Watch and manage a cluster"},
    {"acct", "Account for a cluster's energy by job, user, account, tag or node", NULL},
    {"budget", "Show or change a cluster's power budget", NULL},
    {"power", "Show which nodes are asleep, or suspend and resume them", NULL},
    {"doctor", "Check a cluster's set-up", NULL},
    {NULL, "Run a cluster's services"},
    {"cluster", "Run a cluster's controller", NULL},
    {"agent", "Run a node's agent", NULL},
    {"job", "Measure a job from a scheduler's prolog and epilog", NULL},
    {NULL, "Teach in a browser"},
    {"serve", "Let people write and measure code in a browser", NULL},
    {"accounts", "Add the portal's users, also from a class list", NULL},
};

static void print_help(FILE *stream)
{
    fputs("Usage: joulery COMMAND [OPTION...]\n\n"
          "Tells how much energy a job uses, where it goes, and how to use less.\n",
          stream);
    for (const Command *row = COMMANDS; row < COMMANDS + G_N_ELEMENTS(COMMANDS); row++) {
        if (row->name)
            fprintf(stream, "  %-10s  %s\n", row->name, row->summary);
        else
            fprintf(stream, "\n%s:\n", row->summary);
    }
    fputs("\n'joulery COMMAND --help' describes a command.\n"
          "'joulery help flags' explains the warnings that a result can carry.\n\n"
          "Examples:\n"
          "  joulery run xz -k data.tar\n"
          "  joulery show last\n",
          stream);
}

static int print_flags(void)
{
    for (FlagCode code = FLAG_UNKNOWN + 1; code < N_FLAGS; code++)
        printf("%s\n    %s.\n", FLAGS[code].name, FLAGS[code].meaning);
    return cli_done();
}

static int execute_helper(char **argv)
{
    g_autofree char *name = g_strconcat("joulery-", argv[0], NULL);
    g_autofree char *path = install_path("libexec/joulery", name);
    execv(path, argv);

    g_autoptr(GError) error = NULL;
    error_system(&error, "this installation lacks '%s': cannot execute %s", argv[0], path);
    return cli_fail(error);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return JOULERY_ERROR_INPUT;
    }
    const char *const help[] = {"--help", "-h", "help", NULL};
    if (g_strv_contains(help, argv[1])) {
        if (argc == 2) {
            print_help(stdout);
            return cli_done();
        }
        if (strcmp(argv[2], "flags") == 0)
            return print_flags();
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("joulery " JOULERY_VERSION);
        return cli_done();
    }

    for (const Command *row = COMMANDS; row < COMMANDS + G_N_ELEMENTS(COMMANDS); row++) {
        if (g_strcmp0(argv[1], row->name) == 0)
            return row->main ? row->main(argc - 1, argv + 1) : execute_helper(argv + 1);
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *program = g_find_program_in_path(argv[1]);
    error_input(&error, "no command '%s' (%s)", argv[1],
                program ? "to measure it, put 'run' before it" : "see 'joulery --help'");
    return cli_fail(error);
}
