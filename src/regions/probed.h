/* One process of the job, as the meter sees it through the process's ProbeFile. */
#pragma once

#include "regions/profile.h"

typedef struct Probed Probed;

/* The time between two samples. */
typedef struct {
    uint64_t from_tick, to_tick;
    double tick_s;
    GArray *elapsed_s; /* for each state of the profile, how long any thread was inside it */
} Step;

/* NULL if the file is not ready yet, or is no ProbeFile. */
Probed *probed_open(const char *path);
void probed_free(Probed *probed);

gboolean probed_is_alive(const Probed *probed);

/* Adds what the process did in a step to the profile. Returns how long it held the node. */
double probed_sample(Probed *probed, Profile *profile, const Step *step);

/* Adds what is read only once, after the last sample. Returns the work that it reported. */
double probed_finish(Probed *probed, Profile *profile);
