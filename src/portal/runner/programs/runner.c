/* Carries out the order in a job's folder: joulery-runner FOLDER [--tied]. See order.h.
 * A runner that is tied stops its job when its parent ends. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "portal/runner/job_folder.h"
#include "portal/runner/submission.h"

int main(int argc, char **argv)
{
    if (argc > 2)
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    g_autoptr(json_t) order = argc > 1 ? order_load(argv[1], ORDER_FILE) : NULL;
    if (json_get_number(order, "format") != ORDER_FORMAT) {
        fputs("joulery-runner: no order of this version's in that folder; with Slurm, every node "
              "must see [portal] jobs-folder and the same joulery\n",
              stderr);
        return 1;
    }
    umask(S_IRWXG | S_IRWXO);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = submission_run(order, argv[1]);
    if (!order_save(argv[1], ORDER_RESULT_FILE, result, &error))
        fprintf(stderr, "joulery-runner: %s\n", error->message);
    return error != NULL;
}
