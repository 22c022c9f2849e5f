/* The nonlinear part of a PASS fit: time against size and setting. For pass_fit.c's own use. */
#pragma once

#include "model/fit/pass_fit.h"

/* The runs at one size and setting, as their means. */
typedef struct {
    double nodes;
    double setting; /* GHz, or the cap; see Response */
    double time_s, power_w;
    double access_w[PASS_N_LEVELS];
    int n_runs, n_metered;
} PassCell;

/* Fills in the time, the scaling and the response's slowdown, given the fit's other members. */
void pass_time_fit(const PassCell *cells, int n, PassFit *fit);

double pass_time_s(const PassModel *model, const PassCell *cell);
