/* What `--counters` asks for: figures, each the weighted sum of some of the processor's events. */
#pragma once

#include "meter/sensors/pmu.h"

/* The events that a tagged run always counts, because predictions use them. */
#define COUNTERS_FOR_TAGS "cycles,instructions,cache-misses"

/* The events that --openmp and --mpi always count, for their regions. */
#define COUNTERS_FOR_REGIONS COUNTERS_FOR_TAGS ",page-faults"

typedef struct {
    const char *name; /* of the figure, as perf would have it */
    PmuEvent event;
    double weight; /* 0 where this processor has no event for the figure */
} CounterTerm;

/* From a list of names and sets, with commas between them. */
GArray *counter_terms(const char *list, GError **error);
