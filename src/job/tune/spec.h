/* What a search is asked to do. */
#pragma once

#include "job/options.h"
#include "job/tune/space.h"

typedef enum {
    GOAL_ENERGY,
    GOAL_TIME,
    GOAL_EDP,
} Goal;

typedef enum {
    METHOD_GUIDED,
    METHOD_RANDOM,
    METHOD_GRID,
} Method;

typedef enum {
    HOOK_BUILD,
    HOOK_PREPARE,
    HOOK_CHECK,
    N_HOOKS,
} Hook;

extern const char *const GOAL_NAMES[], *const METHOD_NAMES[], *const HOOK_NAMES[];

typedef struct {
    Space *space;
    GStrv command;              /* with {NAME} in it */
    const char *hooks[N_HOOKS]; /* shell scripts, or NULL */
    Goal goal;
    Method method;
    int runs;            /* the most executions, except for a grid */
    int repeats;         /* of each point of a grid */
    double max_slowdown; /* 0.1 is 10%; INFINITY for any */
    double timeout_s;    /* 0: from the trials so far */
    guint32 seed;        /* 0: any */
    gboolean has_rows;   /* so that the points may differ in their work */
    gboolean hides_output;
    JobOptions job; /* `openmp` is for the profiles alone */
    json_t *notes;  /* on how the space was made */
} TuneSpec;

void tune_spec_clear(TuneSpec *spec);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TuneSpec, tune_spec_clear)

/* What is to be minimized. */
double tune_spec_cost(const TuneSpec *spec, double energy_j, double time_s);

/* All that makes two searches the same one, as a digest. */
char *tune_spec_digest(const TuneSpec *spec, const char *node_type);

/* What to type to run a point, and to build it. The second may be NULL. */
json_t *tune_spec_line(const TuneSpec *spec, GridPoint point);
json_t *tune_spec_build_line(const TuneSpec *spec, GridPoint point);

/* The variables on which the build may depend. */
json_t *tune_spec_build_settings(const TuneSpec *spec, GridPoint point);
