/* The fitted model of servers.
 *
 * At each load level, the logarithm of power is a weighted sum of terms made from the machine's
 * traits. Traits are taken to be jointly normal, so the known ones say what the unknown ones are
 * likely to be, and how much that leaves the power in doubt.
 */
#pragma once

#include "model/wall.h"

typedef enum {
    TRAIT_CHIPS, /* the first six are logarithms */
    TRAIT_CORES,
    TRAIT_THREADS,
    TRAIT_MHZ,
    TRAIT_TDP,
    TRAIT_RAM,
    TRAIT_AMD,
    TRAIT_YEAR,
    TRAIT_LAUNCH_YEAR,
    TRAIT_GRADE,
    N_TRAITS,
} Trait;

#define SERVER_PLAIN_TERMS 9 /* a constant and eight factors; the rest bend the surface */
#define SERVER_TERMS 56

typedef struct {
    double mean[N_TRAITS];
    double covariance[N_TRAITS][N_TRAITS];
} TraitDistribution;

typedef struct {
    TraitDistribution traits;
    double lowest[N_TRAITS]; /* the extent of the data */
    double highest[N_TRAITS];
    double weights[MODEL_LEVELS][SERVER_TERMS];
    double margin[MODEL_LEVELS]; /* of log power, on CPU models that the fit has not seen */
} ServerModel;

/* In server_coefficients.c, which cli/tools/fit_servers.c derives. */
extern const ServerModel SERVER_MODEL;

/* An unknown trait is NAN. */
void server_traits(const MachineSpec *spec, double traits[N_TRAITS]);

/* The terms for traits of which unknown ones are taken at their likeliest. */
void server_terms(const ServerModel *model, const double traits[N_TRAITS],
                  double terms[SERVER_TERMS]);

WallEstimate server_estimate(const ServerModel *model, const MachineSpec *spec);
