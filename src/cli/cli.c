#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* GLib leaves the "--" in place when an operand after it starts with a dash. */
static void drop_separator(int *argc, char **argv, gboolean only_first)
{
    for (int i = 1; i < *argc && (i == 1 || !only_first); i++) {
        if (strcmp(argv[i], "--") == 0) {
            memmove(&argv[i], &argv[i + 1], (size_t)(*argc - i) * sizeof *argv);
            (*argc)--;
            return;
        }
    }
}

static void print_verbatim(const char *text)
{
    fputs(text, stdout);
}

gboolean cli_parse(const Usage *usage, const GOptionEntry *options, int *argc, char ***argv,
                   GError **error)
{
    g_autofree char *name = g_strconcat(usage->is_program ? "" : "joulery ", usage->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", usage->examples, NULL);
    g_set_prgname(name);
    g_set_print_handler(print_verbatim);

    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, usage->description);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, usage->runs_command);
    g_option_context_add_main_entries(context, options, NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return error_input(error, "%s (see '%s --help')", cause->message, name);
    (*argv)[*argc] = NULL;
    drop_separator(argc, *argv, usage->runs_command);

    int n_operands = *argc - 1;
    if (n_operands < usage->min_operands)
        return error_input(error, "%s needs %s (see '%s --help')", usage->name, usage->operands,
                           name);
    if (n_operands > usage->max_operands)
        return error_input(error, "unexpected argument '%s' (see '%s --help')",
                           (*argv)[usage->max_operands + 1], name);
    return TRUE;
}

gboolean cli_check_count(const char *option, int count, int most, GError **error)
{
    return (count >= 1 && count <= most) ||
           error_input(error, "%s: %d is not from 1 to %d", option, count, most);
}

gboolean cli_check_writable(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (strcmp(path, "-") == 0)
        return TRUE;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        errno = EISDIR;
    else if (access(path, W_OK) == 0 || (errno == ENOENT && access(folder, W_OK) == 0))
        return TRUE;
    return error_system(error, "cannot write %s", path);
}

gboolean cli_export_json(const json_t *document, const char *path, GError **error)
{
    FILE *stream = file_open_output(path);
    gboolean is_written = stream && json_print(document, stream);
    return (stream && fclose(stream) == 0 && is_written) ||
           error_system(error, "cannot write %s", path);
}

int cli_divert_output(gboolean json)
{
    int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return output;
}

void cli_restore_output(int output)
{
    dup2(output, STDOUT_FILENO);
    close(output);
}

void cli_warn(const char *message)
{
    g_autofree char *printable = text_printable(message);
    fprintf(stderr, "joulery: %s\n", printable);
}

int cli_fail(const GError *error)
{
    cli_warn(error->message);
    return error->domain == JOULERY_ERROR ? error->code : JOULERY_ERROR_FAILED;
}

int cli_done(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    g_autoptr(GError) error = NULL;
    error_system(&error, "cannot write the output");
    return cli_fail(error);
}

int cli_print_json(const json_t *document)
{
    json_print(document, stdout);
    return cli_done();
}
