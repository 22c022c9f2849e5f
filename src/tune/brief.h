/* What a search is asked to do. */
#pragma once

#include "job/options.h"
#include "tune/space.h"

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
} Brief;

void brief_clear(Brief *brief);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Brief, brief_clear)

/* What is to be minimized. */
double brief_cost(const Brief *brief, double energy_j, double time_s);

/* All that makes two searches the same one, as a digest. */
char *brief_digest(const Brief *brief, const char *node_type);

/* What to type to run a point, and to build it. The second may be NULL. */
json_t *brief_line(const Brief *brief, GridPoint point);
json_t *brief_build_line(const Brief *brief, GridPoint point);

/* The variables on which the build may depend. */
json_t *brief_build_settings(const Brief *brief, GridPoint point);
