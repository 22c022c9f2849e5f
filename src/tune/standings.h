/* How each point has done in its trials. */
#pragma once

#include "tune/brief.h"

typedef struct {
    GridPoint point;
    int n_ok;
    double time_s, energy_j, cost; /* the means of those that were ok */
    gboolean is_out;               /* one was not, so it can never win */
    gboolean is_too_slow;          /* by its confirmation */
    json_t *trial;                 /* the latest that was ok */
    json_t *profile;               /* its trial with probes, or NULL */
} Standing;

typedef struct {
    GHashTable *by_point;
    GPtrArray *all; /* in the order in which they were first tried */
    double slowest_s;
} Standings;

Standings standings_new(void);
void standings_clear(Standings *standings);

/* The trial must outlast the standings. */
void standings_add(Standings *standings, const Brief *brief, json_t *trial);

/* NULL if the point was not tried. */
Standing *standings_find(const Standings *standings, GridPoint point);

/* Those that never failed, from the lowest cost or from the lowest time. */
GPtrArray *standings_by_cost(const Standings *standings);
GPtrArray *standings_by_time(const Standings *standings);

static inline gboolean standing_is_sound(const Standing *standing)
{
    return standing && standing->n_ok > 0 && !standing->is_out;
}
