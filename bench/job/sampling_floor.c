/* The least that any sampler must do: wake on time, and read each file again.
 *
 *     sampling-floor HZ SECONDS FILE...
 */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_FILES 64
#define NS_PER_S 1000000000L

int main(int argc, char **argv)
{
    int n_files = argc - 3, fds[MAX_FILES];
    if (n_files < 0 || n_files > MAX_FILES)
        return 2;
    for (int i = 0; i < n_files; i++)
        fds[i] = open(argv[i + 3], O_RDONLY);

    double rate_hz = strtod(argv[1], NULL);
    struct timespec due;
    clock_gettime(CLOCK_BOOTTIME, &due);
    for (long left = (long)(rate_hz * strtod(argv[2], NULL)); left > 0; left--) {
        due.tv_nsec += (long)(NS_PER_S / rate_hz);
        due.tv_sec += due.tv_nsec / NS_PER_S;
        due.tv_nsec %= NS_PER_S;
        clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &due, NULL);
        char text[32];
        for (int i = 0; i < n_files; i++) {
            if (pread(fds[i], text, sizeof text, 0) <= 0)
                return 1;
        }
    }
    return 0;
}
