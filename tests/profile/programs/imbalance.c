/* One of two threads runs the command in $1 while the other waits at the end of the region. */
#include <omp.h>
#include <stdlib.h>

int imbalance(const char *command);

int imbalance(const char *command)
{
    int status = 0;
#pragma omp parallel num_threads(2) /* UNEVEN */
    {
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            status = system(command); // NOLINT(cert-env33-c)
    }
    return status;
}

int main(int argc, char **argv)
{
    return argc == 2 ? imbalance(argv[1]) != 0 : 2;
}
