/* joulery-runner FOLDER [--tied]: runs the job in a folder (see job_folder.h). With --tied, it
 * stops the job when its parent ends. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "portal/runner/job_folder.h"
#include "portal/runner/submission.h"

int main(int argc, char **argv)
{
    if (argc > 2)
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    g_autoptr(json_t) spec = argc > 1 ? job_folder_load(argv[1], JOB_SPEC_FILE) : NULL;
    if (json_get_number(spec, "format") != JOB_SPEC_FORMAT) {
        fputs("joulery-runner: that folder has no job from this version; with Slurm, every node "
              "must see [portal] jobs-folder and the same joulery\n",
              stderr);
        return 1;
    }
    umask(S_IRWXG | S_IRWXO);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = submission_run(spec, argv[1]);
    if (!job_folder_save(argv[1], JOB_RESULT_FILE, result, &error))
        fprintf(stderr, "joulery-runner: %s\n", error->message);
    return error != NULL;
}
