/* One process of the job, as the meter sees it through the process's ProbeFile. */
#pragma once

#include "profile/profile.h"

typedef struct ProbedProcess ProbedProcess;

/* The time between two samples. */
typedef struct {
    uint64_t from_tick, to_tick;
    double tick_s;
    GArray *elapsed_s; /* for each state of the profile, how long any thread was inside it */
} SampleInterval;

/* NULL if the file is not ready yet, or is no ProbeFile. */
ProbedProcess *probed_process_open(const char *path);
void probed_process_free(ProbedProcess *probed);

gboolean probed_process_is_alive(const ProbedProcess *probed);

/* Adds what the process did in a step to the profile. Returns how long it held the node. */
double probed_process_sample(ProbedProcess *probed, Profile *profile, const SampleInterval *step);

/* Adds what is read only once, after the last sample. Returns the work that it reported. */
double probed_process_finish(ProbedProcess *probed, Profile *profile);
