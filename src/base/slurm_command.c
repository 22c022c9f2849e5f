#include "base/slurm_command.h"

#include <string.h>

#include "base/error.h"
#include "base/subprocess.h"

static GStrv unfiltered_environment(void)
{
    static const char *const prefixes[] = {"SQUEUE_", "SINFO_", "SACCT_", "SCONTROL_", "SCANCEL_"};
    GStrv environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
            if (g_str_has_prefix(*name, prefixes[i]))
                environment = g_environ_unsetenv(environment, *name);
        }
    }
    return g_environ_setenv(environment, "SLURM_TIME_FORMAT", "%s", TRUE);
}

char *slurm_command_output(char *const *argv, GError **error)
{
    if (strcmp(argv[0], "sbatch") == 0)
        return subprocess_output(argv, NULL, error);

    /* A server's descriptors all close on exec. Closing thousands one by one would be slow. */
    g_auto(GStrv) environment = unfiltered_environment();
    SubprocessOptions options = {.environment = environment, .inherits_descriptors = TRUE};
    g_autoptr(GError) failure = NULL;
    char *output = subprocess_output(argv, &options, &failure);
    if (!output)
        error_failed(error, "%s %s%s%.60s: %.300s", argv[0], argv[1], argv[2] ? " " : "",
                     argv[2] ? argv[2] : "", failure->message);
    return output;
}
