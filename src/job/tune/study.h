/* The stages of a search: the default, the exploration, the confirmation and the profiles.
 *
 * Its choices depend only on the seed and the trials. So it resumes by starting again, and
 * taking its trials from the trial log until that runs out.
 */
#pragma once

#include "base/change.h"
#include "job/tune/scores.h"

/* The winner against the default, in fresh runs. */
typedef struct {
    GridPoint point;
    int n_pairs;
    Change cost, energy, time;
} Confirmation;

typedef struct {
    const TuneSpec *spec;
    guint32 seed;

    /* Returns a trial as runner_try does. NULL ends the study. `planned` is the likely total. */
    json_t *(*try)(void *data, GridPoint point, const char *role, double timeout_s,
                   JobLimits limits, int planned);
    void *data;

    json_t *trials;
    Scores scores;
    GridPoint reference; /* the default, or the first values if that fails */
    GridPoint best;      /* of the grid, if any of it may win; NO_POINT if nothing succeeded */
    GridPoint advised;   /* the best, or a default outside the grid that beats it */
    Confirmation confirmation; /* of no pairs if there was none */
    gboolean is_complete;
} Study;

/* Fills in all that follows `data`. */
void study_run(Study *study);
void study_clear(Study *study);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Study, study_clear)

/* The point with the highest cost among those that never failed, or NULL. */
const PointScore *study_worst(const Study *study);
