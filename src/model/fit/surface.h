/* A Gaussian process over a grid of settings: what a few noisy values say about all the others.
 *
 * A surface is a sum of one effect for each axis, and of their products. A few values cannot
 * determine each effect's strength and smoothness, so a prediction averages over several samples of
 * those hyperparameters.
 */
#pragma once

#include "model/fit/grid.h"

typedef struct {
    double mean, deviation;
} Posterior;

typedef struct Surface Surface;

/* `values` are logarithms, and there is at least one. `axes` and `places` must outlast it. */
Surface *surface_fit(const Axis *axes, int n_axes, const GridLevels *places, const double *values,
                     int n, GRand *random);
void surface_free(Surface *surface);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Surface, surface_free)

/* The value at a place, without the noise. */
Posterior surface_at(const Surface *surface, const GridLevels *place);
