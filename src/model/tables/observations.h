/* An outcome and its predictors, read from a table for a regression. */
#pragma once

#include "base/table/table.h"

#define OBSERVATION_PREDICTOR_LIMIT 500
#define OBSERVATION_VALUE_LIMIT 100000000

typedef struct {
    char *outcome;         /* names are as the table spells them */
    GPtrArray *predictors; /* of strings */
    GArray *x;             /* of doubles: the predictors, row after row */
    GArray *y;
    size_t incomplete_rows; /* left out for a missing cell */
    GPtrArray *warnings;    /* of strings: what was left out, and why */
} Observations;

/* `predictors` is a list of names with commas between them. NULL means every other named column
 * that holds numbers. */
Observations *observations_read(const char *path, TableOptions options, const char *outcome,
                                const char *predictors, GError **error);
void observations_free(Observations *observations);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observations, observations_free)
