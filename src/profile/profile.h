/* What the meter keeps of a job's states, in bounded memory: totals for each, and a run of windows
 * that says who held the node and what its gauges counted meanwhile.
 *
 *     state = profile_state(profile, &key, text);
 *     profile_at(profile, state)->share_s += ...;       for all that happened since the last sample
 *     profile_sample(profile, time_s, FALSE);
 *     profile_settle(profile, time_s, totals);          later, once slow sensors have reported
 */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "lib/protocol/format.h"
#include "profile/occupancy.h"

enum {
    PROFILE_ROOT,
    PROFILE_COMPUTE, /* a rank's time outside every other state */
    PROFILE_MAX_STATES = 4 * PROBE_MAX_STATES,
};

typedef struct {
    uint32_t parent, kind, team;
    uint32_t text;
    uint64_t address;
    uint64_t calls;
    double thread_s;                /* summed over threads, without the states inside it */
    double elapsed_s;               /* of the busiest thread in each sample, with those states */
    double mean_busy_s, max_busy_s; /* over the threads of a parallel region */
    double share_s;                 /* since the last sample. A team's threads count as one */
    double held_s;                  /* of the window in the making */
} ProfileState;

typedef struct {
    int32_t rank;
    uint32_t state;
    double share_s, thread_s;
} RankTime;

typedef enum {
    GAUGE_ENERGY, /* a part of the component `name`; together, the job's energy */
    GAUGE_DETAIL, /* energy that those already hold, such as the cores' */
    GAUGE_EVENTS,
} GaugeKind;

typedef struct {
    GaugeKind kind;
    char name[48];
    double refresh_s;
    double low, high; /* the truth lies between these multiples of what it counted */
} Gauge;

/* A gauge's totals at a sample, as in Signal. */
typedef struct {
    double counted, charged;
} GaugeTotal;

typedef struct {
    GArray *states, *texts, *gauges, *rank_times;
    GArray *time_s, *first, *presences; /* as in Occupancy */
    GArray *totals;                     /* for each settled time, a GaugeTotal for each gauge */
    GHashTable *index;
    guint n_settled;
    double sampled_s, least_window_s;
} Profile;

/* The profile starts at time 0, with every total 0. */
Profile *profile_new(const GArray *gauges);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

#define profile_at(profile, state) (&g_array_index((profile)->states, ProfileState, state))
#define profile_text(profile, state) ((profile)->texts->data + profile_at(profile, state)->text)

/* Finds or adds a state. Past PROFILE_MAX_STATES it gives PROFILE_ROOT. */
guint profile_state(Profile *profile, guint parent, const ProbeState *key, const char *text);

/* Divides the time since the last sample in proportion to the states' shares. If no state has a
 * share, the root gets it. */
void profile_sample(Profile *profile, double time_s, gboolean is_last);

/* Gives the gauges' totals at a sample. Samples settle in order. */
void profile_settle(Profile *profile, double time_s, const GaugeTotal *totals);

/* Hands a profile to another program of the same build. This is not a stored format. */
gboolean profile_write(const Profile *profile, FILE *stream);
Profile *profile_read(FILE *stream);

static inline gboolean state_is_waiting(StateKind kind)
{
    return kind == STATE_END_BARRIER || kind == STATE_BARRIER || kind == STATE_LOCK ||
           kind == STATE_TASK_SUSPEND || kind == STATE_MPI_WAIT;
}
