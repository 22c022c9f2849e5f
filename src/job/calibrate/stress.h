/* Steady loads on this machine, run by threads until they are stopped. */
#pragma once

#include <glib.h>

typedef enum {
    STRESS_CPU,
    STRESS_MEMORY,
    STRESS_WRITE, /* this and those after it load a drive */
    STRESS_READ,
    STRESS_RANDOM_WRITE,
    STRESS_RANDOM_READ,
    N_STRESSES,
} StressKind;

extern const char *const STRESS_NAMES[N_STRESSES];

typedef struct Stress Stress;

/* `level` is the part of the CPUs that we may use which is kept busy. A drive's load works on
 * `file`, from stress_open_file. */
Stress *stress_start(StressKind kind, double level, int file);

/* Returns how many units of work were done, by which loads of one kind can be compared. */
double stress_stop(Stress *stress);

/* A file in a folder that has no name, and so goes when it is closed. -1 on failure. */
int stress_open_file(const char *folder, GError **error);
