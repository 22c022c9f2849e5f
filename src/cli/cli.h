/* What every command shares. A command is one short file that parses, calls and prints:
 *
 *     GOptionEntry options[] = {CLI_OPTION_JSON(&json), {NULL}};
 *     if (!cli_parse(&USAGE, options, &argc, &argv, &error) || !do_the_work(argv[1], &error))
 *         return cli_fail(error);
 *
 * Take text as G_OPTION_ARG_FILENAME, which passes bytes through in any locale, and print with
 * stdio for the same reason.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define CLI_ANY_NUMBER G_MAXINT

typedef struct {
    const char *name;
    gboolean is_program;  /* a program of its own, and not a command of joulery */
    const char *operands; /* as the usage line shows them */
    int min_operands;
    int max_operands;
    gboolean runs_command; /* options end at the first operand */
    const char *description;
    const char *examples; /* lines indented by two spaces; further sections may follow */
} Usage;

/* clang-format off */
#define CLI_OPTION_JSON(flag) \
    {"json", 0, 0, G_OPTION_ARG_NONE, flag, "Print one JSON document", NULL}
#define CLI_OPTION_EXPORT_JSON(path) \
    {"export-json", 0, 0, G_OPTION_ARG_FILENAME, path, "Also write the result as JSON", "FILE"}
#define CLI_OPTIONS_POLICY(policy, slowdown) \
    {"policy", 0, 0, G_OPTION_ARG_FILENAME, policy, \
     "What to choose the setting for", "min-energy|min-time|min-edp"}, \
    {"max-slowdown", 0, 0, G_OPTION_ARG_FILENAME, slowdown, \
     "How much longer than at the default a run may take (default for min-energy: 10%)", "P%"}
#define CLI_OPTIONS_PROBES(openmp, mpi) \
    {"openmp", 0, 0, G_OPTION_ARG_NONE, openmp, \
     "Find the energy of each OpenMP region, barrier, task and lock", NULL}, \
    {"mpi", 0, 0, G_OPTION_ARG_NONE, mpi, "Find the energy of each MPI call and rank", NULL}
#define CLI_OPTION_HIDE_OUTPUT(flag) \
    {"hide-output", 0, 0, G_OPTION_ARG_NONE, flag, "Discard what the commands print", NULL}
#define CLI_OPTION_STORE(path) \
    {"store", 'd', 0, G_OPTION_ARG_FILENAME, path, \
     "Where runs are kept (default: $JOULERY_STORE, else ~/.local/share/joulery)", "DIR"}
#define CLI_OPTION_PER_CORE(flag) \
    {"per-core", 0, 0, G_OPTION_ARG_NONE, flag, \
     "Also read each core's use, clock and energy, where the hardware has them", NULL}
#define CLI_OPTION_SYSROOT(path) \
    {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, path, \
     "Read hardware from this folder or capture instead of / (default: $JOULERY_SYSROOT)", "PATH"}
/* clang-format on */

/* Parses the options, or prints the help and exits. Leaves the operands in argv[1] onwards. */
gboolean cli_parse(const Usage *usage, const GOptionEntry *options, int *argc, char ***argv,
                   GError **error);

/* Checks that an option's number is from 1 to `most`. */
gboolean cli_check_count(const char *option, int count, int most, GError **error);

/* Checks, before a long job, that its result will have somewhere to go. */
gboolean cli_check_writable(const char *path, GError **error);

/* Writes a document to a path that the user gave, which may be a pipe, a device or "-". */
gboolean cli_export_json(const json_t *document, const char *path, GError **error);

/* With --json, standard output is reserved for the document. Between these two calls, commands
 * that we run write to standard error instead. Pass the first call's result to the second. */
int cli_divert_output(gboolean json);
void cli_restore_output(int output);

/* Prints an error and returns the exit status that it calls for. */
int cli_fail(const GError *error);

/* Prints a warning on standard error. */
void cli_warn(const char *message);

/* The exit status of a command that has printed its result: 1 if that could not be written. */
int cli_done(void);

/* Prints the result of --json and returns the exit status. */
int cli_print_json(const json_t *document);
