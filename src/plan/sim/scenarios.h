/* Every combination of the user's lists of settings, run on all cores. */
#pragma once

#include "plan/sim/setup.h"

#define STUDY_CASE_LIMIT 10000

typedef struct {
    Setup setup;
    SimResult outcome;
    gint n_done; /* jobs, while it runs */
} Case;

/* An array of Case. Combinations that differ only in what does not matter to them count once. */
GArray *scenarios_new(char *const *words, const JobLog *log, const TableOptions *reading,
                      GError **error);

void scenarios_run(GArray *cases, const JobLog *log, int n_threads);
