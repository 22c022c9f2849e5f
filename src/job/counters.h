/* A job's event counts. The whole run's figures and its regions' come from this one set, so that
 * no event takes up two of the PMU's counters. */
#pragma once

#include "job/counter_names.h"

typedef struct Counters Counters;

/* `list` is as for counter_terms. With NULL, nothing is counted. */
Counters *counters_new(Sysroot *root, const char *list);
void counters_free(Counters *counters);

/* Counts what a process (0 for this one) executes from now on. */
void counters_join(Counters *counters, pid_t pid);

/* The names of the figures that every process so far could count. The caller frees the array. */
GPtrArray *counters_names(const Counters *counters);

/* A figure so far, scaled to the whole time. `coverage` is the least part of the time for which
 * one of its events was counted, and 0 if one never was. */
double counters_read(const Counters *counters, const char *name, double *coverage);

gboolean counters_are_user_only(const Counters *counters);

/* By a figure's name, why it cannot be counted. */
json_t *counters_failures(const Counters *counters);
