/* burn SECONDS [SERIAL]: a job for the lab. Its tasks share so many seconds of CPU time, of which
 * the part SERIAL falls to each of them. The lab's quotas make that take longer at a lower clock.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: burn SECONDS [SERIAL]\n", stderr);
        return 2;
    }
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    double serial = argc > 2 ? strtod(argv[2], NULL) : 0;
    double cpu_s =
        strtod(argv[1], NULL) * (serial + (1 - serial) / (tasks ? strtod(tasks, NULL) : 1));
    while ((double)clock() / CLOCKS_PER_SEC < cpu_s) {
        for (volatile int i = 0; i < 10000; i++)
            continue;
    }
    return 0;
}
