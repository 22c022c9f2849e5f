/* Fits the PASS model to the runs of one application on one kind of node:
 *
 *     PassFit fit = pass_fit(points, n_points, NULL);
 *     JobRequest request = {nodes, min_nodes, max_nodes, &fit.model};
 *
 * What the points cannot determine stays unknown in the model. The scaling needs two numbers of
 * nodes. The response needs two clocks, or two caps, on the same number of nodes.
 */
#pragma once

#include "model/pass.h"

/* One run. A figure that is not known, or a setting that was left alone, is 0. */
typedef struct {
    double nodes;
    double mhz;
    double cap_w; /* of one node's CPUs together */
    double time_s;
    double power_w;                 /* that one node's CPUs drew */
    double accesses[PASS_N_LEVELS]; /* on one node, over the whole run */
} PassPoint;

typedef struct {
    PassModel model;
    gboolean is_by_cap; /* the response was fitted to caps, and not to clocks */
    int n_runs;         /* runs used; the others differed in a way that could not be fitted */
    int n_sizes, n_settings;
} PassFit;

/* `access_j` is NULL, or from pass_fit_access_j. Runs without a time or a size are left out. */
PassFit pass_fit(const PassPoint *points, size_t n, const double *access_j);

/* Mean relative errors, where each combination of size and setting is predicted by a fit without
 * it. NAN where the points are too few for that. */
typedef struct {
    double time, power;
} PassError;

PassError pass_fit_held_out(const PassPoint *points, size_t n, const double *access_j);

/* Fits the joules of one access at each level. An application makes about as many accesses at any
 * clock, so this needs several applications: pass the runs of all that share a kind of node. */
void pass_fit_access_j(const PassPoint *points, size_t n, double access_j[PASS_N_LEVELS]);
