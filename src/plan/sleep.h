/* Which idle nodes go to sleep, which are woken, and which a job gets.
 *
 * Describe the nodes, call, and act on the answers in each group:
 *
 *     double again_s = sleep_plan(&policy, now_s, week_s, n_wanted, groups, n_groups);
 *     ...suspend groups[i].to_suspend nodes, and wake groups[i].to_wake
 */
#pragma once

#include <glib.h>

#define SLEEP_MAX_WINDOWS 64
#define DAY_S 86400.0
#define WEEK_S (7 * DAY_S)

/* In seconds from Monday 00:00, local time. It wraps if it ends before it begins. */
typedef struct {
    double from_s, to_s;
} WeeklyWindow;

typedef struct {
    double idle_s;      /* a node sleeps after being idle for so long; INFINITY for never */
    double min_cycle_s; /* the least time between two changes of a node's power state */
    double safe_s;      /* a node takes no job for so long after it has woken */
    int n_warm;         /* idle nodes that are kept awake */
    gboolean prefers_cool;
    WeeklyWindow windows[SLEEP_MAX_WINDOWS]; /* nodes sleep only within these */
    int n_windows;                           /* 0 for always */
} SleepPolicy;

typedef enum {
    NODE_UNAVAILABLE, /* busy, down or drained */
    NODE_IDLE,
    NODE_ASLEEP, /* or on its way there */
    NODE_WAKING,
} NodeState;

/* Nodes that are alike in all of this. On a live cluster, each node is a group of one. */
typedef struct {
    int count;
    NodeState state;
    double idle_since_s;
    double changed_s;     /* when it last woke or went to sleep; -INFINITY for never */
    double temperature_c; /* NAN if not known */
    gboolean is_excluded; /* by the site, or suspended by hand: its power state is left alone */
    int to_suspend, to_wake, to_use; /* the answers */
} NodeGroup;

/* From text such as "22:00-07:00" (every day) or "20:00-06:00, Sat 00:00-Mon 06:00". */
gboolean sleep_parse_windows(SleepPolicy *policy, const char *what, const char *text,
                             GError **error);

/* The seconds from Monday 00:00 of a Unix time, on a clock that is `offset_s` ahead of UTC. */
double sleep_week_s(double unix_s, double offset_s);

/* Sets to_suspend and to_wake, given how many nodes the jobs that could start now need. Returns
 * when to ask again if nothing else happens, or INFINITY. */
double sleep_plan(const SleepPolicy *policy, double now_s, double week_s, int n_wanted,
                  NodeGroup *groups, size_t n_groups);

/* When a group could take a job, if a node needs `wake_s` to wake. A waking group's changed_s is
 * when it was told to. INFINITY for one that cannot. */
double sleep_ready_s(const SleepPolicy *policy, const NodeGroup *group, double now_s,
                     double wake_s);

/* Sets to_use for a job of `n_nodes`: those that are ready soonest, then the cooler if the policy
 * asks for it, then the most recently used, so that the others get to sleep. Returns when all of
 * them are ready, or INFINITY if there are too few. */
double sleep_pick(const SleepPolicy *policy, double now_s, double wake_s, int n_nodes,
                  NodeGroup *groups, size_t n_groups);
