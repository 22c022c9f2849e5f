/* A heat solver with three ways from simulation to pictures. See README.md. */
#include <err.h>
#include <joulery.h>
#include <omp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "heat.h"
#include "output.h"

#define PHASE(name, statement)                                                                     \
    do {                                                                                           \
        joulery_region_begin(name);                                                                \
        statement;                                                                                 \
        joulery_region_end(name);                                                                  \
    } while (0)

static int number(const char *what, const char *text, int least, int most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < least || value > most)
        errx(2, "%s must be a number from %d to %d, not '%s'", what, least, most, text);
    return (int)value;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: heat serial|parallel|in-situ SIZE FRAMES STEPS_PER_FRAME");
    bool is_in_situ = strcmp(argv[1], "in-situ") == 0, is_serial = strcmp(argv[1], "serial") == 0;
    if (!is_in_situ && !is_serial && strcmp(argv[1], "parallel") != 0)
        errx(2, "no pipeline '%s': choose serial, parallel or in-situ", argv[1]);
    int size = number("SIZE", argv[2], 16, 32768), frames = number("FRAMES", argv[3], 1, 9999);
    int steps = number("STEPS_PER_FRAME", argv[4], 1, 1000000);
    int parts = is_serial ? 1 : omp_get_max_threads();

    Plate plate = plate_new(size);
    for (int frame = 0; frame < frames; frame++) {
        PHASE("simulate", plate_advance(&plate, steps));
        if (is_in_situ)
            PHASE("render", image_write(plate.now, size, frame));
        else
            PHASE("write", dump_write(plate.now, size, frame, parts));
        joulery_work(1);
    }
    for (int frame = 0; !is_in_situ && frame < frames; frame++) {
        PHASE("read", dump_read(plate.now, size, frame, parts));
        PHASE("render", image_write(plate.now, size, frame));
    }
    plate_free(&plate);
    return 0;
}
