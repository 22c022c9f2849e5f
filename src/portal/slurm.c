/* Runs the runner as an exclusive Slurm job on one node. The job is named after its folder, so a
 * server that was killed at any moment can find it again. */
#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/install.h"
#include "base/slurm_command.h"
#include "portal/backend.h"
#include "portal/runner/job_folder.h"

#define FOLDER_POLL_US 50000
#define SQUEUE_POLL_NS (2 * NS_PER_S)
#define SPARE_MINUTES 2

static char *name_option(const char *option, const char *folder)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);
    g_autofree char *id = g_path_get_basename(folder);
    return g_strdup_printf("%s=joulery-%s-%.8s", option, id, digest);
}

/* If squeue fails, the job may well be running, so we keep waiting unless it was cancelled. */
static void slurm_reattach(G_GNUC_UNUSED const PortalSettings *settings, const char *folder)
{
    g_autofree char *name = name_option("--name", folder);
    gboolean is_cancelled = FALSE;
    for (int64_t due_ns = clock_now_ns() + SQUEUE_POLL_NS; !job_folder_has(folder, JOB_RESULT_FILE);
         g_usleep(FOLDER_POLL_US)) {
        if (!is_cancelled && job_folder_has(folder, JOB_CANCEL_FILE)) {
            g_free(slurm_command_output((char *[]){"scancel", name, NULL}, NULL));
            is_cancelled = TRUE;
        }
        if (clock_now_ns() < due_ns)
            continue;
        g_autofree char *jobs = slurm_command_output(
            (char *[]){"squeue", "--noheader", "--format=%i", name, NULL}, NULL);
        if (jobs ? !*jobs : is_cancelled)
            return;
        due_ns = clock_now_ns() + SQUEUE_POLL_NS;
    }
}

static gboolean slurm_run(const PortalSettings *settings, const char *folder, GError **error)
{
    g_autofree char *runner = install_path("libexec/joulery", "joulery-runner");
    g_autofree char *quoted_runner = g_shell_quote(runner), *quoted_folder = g_shell_quote(folder);
    double time_s =
        portal_settings_limit(settings, "compile_s") + portal_settings_limit(settings, "time_s");
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(command, g_strdup("sbatch"));
    g_ptr_array_add(command, g_strdup_printf("--time=%.0f", ceil(time_s / 60) + SPARE_MINUTES));
    for (char **option = settings->slurm_options; option && *option; option++)
        g_ptr_array_add(command, g_strdup(*option));
    static const char *const fixed[] = {"--exclusive", "--nodes=1", "--no-requeue"};
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        g_ptr_array_add(command, g_strdup(fixed[i]));
    g_auto(GStrv) around_percents = g_strsplit(folder, "%", -1);
    g_autofree char *pattern = g_strjoinv("%%", around_percents);
    g_ptr_array_add(command, g_strdup_printf("--output=%s/" JOB_LOG_FILE, pattern));
    g_ptr_array_add(command, name_option("--job-name", folder));
    g_ptr_array_add(command, g_strdup_printf("--wrap=exec %s %s", quoted_runner, quoted_folder));
    g_ptr_array_add(command, NULL);

    g_autofree char *output = slurm_command_output((char **)command->pdata, error);
    if (output)
        slurm_reattach(settings, folder);
    return output != NULL;
}

const Backend SLURM_BACKEND = {slurm_run, slurm_reattach};
