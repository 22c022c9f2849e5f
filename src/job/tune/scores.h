/* How each point has done in its trials. */
#pragma once

#include "job/tune/spec.h"

typedef struct {
    GridPoint point;
    int n_ok;
    double time_s, energy_j, cost; /* the means of those that were ok */
    gboolean is_out;               /* one was not, so it can never win */
    gboolean is_too_slow;          /* by its confirmation */
    json_t *trial;                 /* the latest that was ok */
    json_t *profile;               /* its trial with probes, or NULL */
} PointScore;

typedef struct {
    GHashTable *by_point;
    GPtrArray *all; /* in the order in which they were first tried */
    double slowest_s;
} Scores;

Scores scores_new(void);
void scores_clear(Scores *scores);

/* The trial must outlast the scores. */
void scores_add(Scores *scores, const TuneSpec *spec, json_t *trial);

/* NULL if the point was not tried. */
PointScore *scores_find(const Scores *scores, GridPoint point);

/* Those that never failed, from the lowest cost or from the lowest time. */
GPtrArray *scores_by_cost(const Scores *scores);
GPtrArray *scores_by_time(const Scores *scores);

static inline gboolean score_is_sound(const PointScore *score)
{
    return score && score->n_ok > 0 && !score->is_out;
}
