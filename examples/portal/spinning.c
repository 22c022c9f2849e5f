/* Waits for a second by asking for the time again and again, which keeps a core busy.
 * Run "Waiting: sleeping" too, and compare them: the time is the same, and the power is not. */
#include <stdio.h>
#include <time.h>

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void)
{
    double end_s = now_s() + 1;
    while (now_s() < end_s)
        continue;
    puts("waited for a second");
}
