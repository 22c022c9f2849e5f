#include "base/subprocess.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

void subprocess_result_clear(SubprocessResult *result)
{
    g_clear_pointer(&result->out, g_free);
    g_clear_pointer(&result->err, g_free);
}

static void redirect_stdout(gpointer file)
{
    dup2(fileno(file), STDOUT_FILENO);
}

gboolean subprocess_run(char *const *argv, const SubprocessOptions *options,
                        SubprocessResult *result, GError **error)
{
    static const SubprocessOptions defaults;
    options = options ? options : &defaults;
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | (options->inherits_descriptors ? G_SPAWN_LEAVE_DESCRIPTORS_OPEN : 0);
    char *out = NULL, *err = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)argv, options->environment, flags,
                      options->stdout_file ? redirect_stdout : NULL, options->stdout_file,
                      options->stdout_file ? NULL : &out, options->inherits_stderr ? NULL : &err,
                      &status, error))
        return FALSE;
    *result = (SubprocessResult){.out = out ? out : g_strdup(""),
                                 .err = err ? err : g_strdup(""),
                                 .exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status)
                                                                    : WEXITSTATUS(status)};
    return TRUE;
}

char *subprocess_output(char *const *argv, const SubprocessOptions *options, GError **error)
{
    g_auto(SubprocessResult) result = {0};
    if (!subprocess_run(argv, options, &result, error))
        return NULL;
    if (result.exit_status == 0)
        return g_steal_pointer(&result.out);
    char *message = *g_strstrip(result.err) ? result.err : g_strstrip(result.out);
    if (*message)
        error_failed(error, "%s", g_strdelimit(message, "\n", ' '));
    else
        error_failed(error, "%s failed with exit status %d", argv[0], result.exit_status);
    return NULL;
}
