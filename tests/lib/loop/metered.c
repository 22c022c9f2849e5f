/* A loop on two devices that sleep, and meanwhile draw power from the emulator's loads cpu0 and
 * cpu1. $1 is the objective, $2 the budget and $3 the passes. Prints each device's figures. */
#include <err.h>
#include <fcntl.h>
#include <joulery/loop.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *load;
    double power_w;
    useconds_t iteration_us;
} Sleeper;

static int control = -1;

static int sleep_through(size_t begin, size_t end, void *data)
{
    const Sleeper *sleeper = data;
    dprintf(control, "power %s %g", sleeper->load, sleeper->power_w);
    usleep((end - begin) * sleeper->iteration_us);
    dprintf(control, "power %s 0", sleeper->load);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: loop_metered OBJECTIVE BUDGET PASSES");
    const char *emulator = getenv("EMULATOR_ROOT");
    if (emulator)
        control = openat(open(emulator, O_PATH), "emulator/control", O_WRONLY);
    JouleryLoop *loop = joulery_loop_new(JOULERY_ADAPTIVE, strtol(argv[1], NULL, 10));
    joulery_loop_set_name(loop, "nap");
    joulery_loop_set_budget(loop, strtod(argv[2], NULL));
    joulery_loop_add_device(loop, "cpu", sleep_through, &(Sleeper){"cpu0", 300, 400});
    joulery_loop_add_device(loop, "gpu", sleep_through, &(Sleeper){"cpu1", 60, 200});
    joulery_region_begin("solve");
    for (long pass = strtol(argv[3], NULL, 10); pass > 0; pass--) {
        if (joulery_loop_run(loop, 1000) != 0)
            errx(1, "%s", joulery_loop_error(loop));
    }
    joulery_region_end("solve");
    JouleryShare share;
    for (size_t i = 0; joulery_loop_share(loop, i, &share); i++)
        printf("%s %zu %zu %g %d\n", share.name, share.iterations, (size_t)share.total_iterations,
               share.power_w, share.is_power_from_meter);
    joulery_loop_free(loop);
    return 0;
}
