/* What `--counters` asks for: figures, each the weighted sum of some of the processor's events. */
#pragma once

#include "meter/sensors/pmu.h"

/* What a tagged run counts unasked, since predictions are made from it. */
#define COUNTERS_FOR_TAGS "cycles,instructions,cache-misses"

/* What is counted unasked for the regions of --openmp and --mpi. */
#define COUNTERS_FOR_REGIONS COUNTERS_FOR_TAGS ",page-faults"

typedef struct {
    const char *name; /* of the figure, as perf would have it */
    PmuEvent event;
    double weight; /* 0 where this processor has no event for the figure */
} CounterTerm;

/* From a list of names and sets, with commas between them. */
GArray *counter_terms(const char *list, GError **error);
