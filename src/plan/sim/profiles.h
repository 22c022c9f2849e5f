/* How each job of a log responds to nodes and caps: from a fitted profile, or else drawn. */
#pragma once

#include "plan/shapes.h"
#include "plan/sim/log.h"

#define PROFILES_N_APPS 5

typedef struct {
    GRand *random;
    const GHashTable *fitted; /* PassModel by application, or NULL */
    Response apps[PROFILES_N_APPS];
} Profiles;

/* The assumed applications are for a CPU of 60 W, and are scaled to `uncapped_w`. */
Profiles profiles_new(guint32 seed, const GHashTable *fitted, double uncapped_w);
void profiles_clear(Profiles *profiles);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Profiles, profiles_clear)

/* The model and the least size of the log's next job. Call it for every job in order, and a seed
 * gives the same jobs whatever is simulated. Returns whether any of the model was fitted. */
gboolean profiles_next(Profiles *profiles, const LoggedJob *job, PassModel *model, int *min_nodes);
