/* Running a program to its end and taking its output.
 *
 *     g_autofree char *listing = subprocess_output((char *[]){"ldd", path, NULL}, NULL, error);
 *
 * A program without a slash in its name is looked up in $PATH. Its standard input is /dev/null.
 */
#pragma once

#include <glib.h>
#include <stdio.h>

/* A NULL pointer to these means that all of them are zero. */
typedef struct {
    char **environment;            /* NULL for our own */
    FILE *stdout_file;             /* receives standard output, which is then not captured */
    gboolean inherits_stderr;      /* it writes to our standard error, which is not captured */
    gboolean inherits_descriptors; /* descriptors that lack FD_CLOEXEC stay open */
} SubprocessOptions;

typedef struct {
    char *out, *err; /* empty where the stream was not captured */
    int exit_status; /* as in a shell: 128 plus the number of a fatal signal */
} SubprocessResult;

void subprocess_result_clear(SubprocessResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SubprocessResult, subprocess_result_clear)

/* Fails only if the program cannot be started. */
gboolean subprocess_run(char *const *argv, const SubprocessOptions *options,
                        SubprocessResult *result, GError **error);

/* The standard output of a program that exits with status 0. If it does not, the error's message
 * is what the program printed, on one line, or else its name and its exit status. */
char *subprocess_output(char *const *argv, const SubprocessOptions *options, GError **error);
