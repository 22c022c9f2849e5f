/* The simulation: heat spreading over a square plate from a source that moves in a circle. */
#pragma once

typedef struct {
    int size;
    long step;
    double *now, *next; /* size by size temperatures, from 0 to 1 */
} Plate;

Plate plate_new(int size);
void plate_free(Plate *plate);

/* The result does not depend on the number of threads. */
void plate_advance(Plate *plate, int steps);
