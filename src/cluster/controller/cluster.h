/* What the controller knows. Only the main loop touches it.
 *
 * Times that end in `_s` are on steady_s, unless they are called Unix times.
 */
#pragma once

#include "base/clock.h"
#include "cluster/accounting/accounting.h"
#include "cluster/controller/config.h"
#include "cluster/controller/http.h"
#include "cluster/controller/worker.h"
#include "plan/leases.h"

typedef struct ClusterJob ClusterJob;

/* A node's state, as Slurm last gave it. */
typedef enum {
    SLURM_NODE_UNLISTED,
    SLURM_NODE_IDLE,
    SLURM_NODE_BUSY,
    SLURM_NODE_FALLING, /* asleep */
    SLURM_NODE_ASLEEP,
    SLURM_NODE_WAKING,
    SLURM_NODE_DOWN,
    N_SLURM_NODE_STATES,
} SlurmNodeState;

typedef struct {
    LeasedNode leased; /* first, so that the leases' list is that of the members */
    char *name;
    double saved_fallback_w; /* the most that a restarted controller would expect it to hold */
    double advised_w;        /* its cap by the budget, also in advisory mode */

    /* From its reports. Until the first, its floor and its peak are guesses. */
    gboolean is_known;
    double heard_s;
    double power_w, idle_w, rest_w, cap_w, temperature_c;
    GStrv job_ids;
    struct {
        double epoch_us, energy_j, jobs_j, unix_s;
    } meter;

    /* From Slurm. */
    SlurmNodeState state;
    gboolean is_drained;  /* or otherwise closed to jobs */
    gboolean is_reserved; /* for some jobs, and not for maintenance */
    gboolean is_held;     /* asleep, by an administrator */
    int cpus;
    ClusterJob *job; /* the one that its cap is planned for */

    double idle_since_s, changed_s;
    double commanded_s;  /* a poll from before this says nothing of its power state */
    double boot_asked_s; /* when its resume program last asked for the watts to start it */
    gboolean is_booting;
    int failed_wakes;
    double weight;
} ClusterNode;

typedef struct {
    GPtrArray *nodes;
    int least_nodes, most_nodes; /* for one job */
} Partition;

/* What belongs to one attempt of a job. */
typedef struct {
    json_t *parts;  /* each node's latest record so far, by name */
    json_t *labels; /* what it is filed under */
    json_t *orders; /* its settings, by node type */
    GPtrArray *nodes;
    double seen_s; /* when we first heard of it */
    double
        settings_asked_s; /* when a node first asked for settings that Slurm's row could not give */
    double ended_s;       /* when a node last reported that it was ending, or 0 */
    int n_delivered;      /* records that have reached the books */
    gboolean is_ending, is_labelled;
    enum {
        COMMENT_DUE,
        COMMENT_SENT,
        COMMENT_DONE
    } comment;
    double total_j, total_asked_s;

    /* Under the budget. */
    double watched_s, lost_s, held_s, cap_ws;
    double slowdown; /* by a clock that we chose */
    double stretched_s;
} JobAttempt;

struct ClusterJob {
    char *id;
    json_t *row;     /* Slurm's; NULL if it has not listed the job */
    double polled_s; /* when the poll that gave it, or lacked it, began */
    double listed_s; /* the same for the last that gave it */
    json_t *wishes;
    json_t
        *plan; /* "min", "max", "begin", "tasks", "size" and "limit", kept in the admin comment */
    char *energy; /* the admin comment's figure */
    JobAttempt attempt;
    double requeued_j; /* the energy of the attempt before, for its output */
    int requeued_nodes;

    double level;    /* of its planned cap, from its nodes' floor at 0 to their peak at 1 */
    double speed;    /* that the planner expects of that */
    double worked_s; /* in seconds at its least size without a cap */
    double least_w;  /* that it adds to idle nodes */
    double held_since_s, released_s, resized_s;
    int size;                /* that it was given, or 0 */
    int resize_to;           /* that it has been asked to restart at, or 0 */
    gboolean is_unresizable; /* it did not checkpoint when asked, or Slurm refused its size */
    char *advice;            /* what was last logged of it in advisory mode */
};

/* For work that must take only a small part of the time, however long it takes. */
typedef struct {
    gboolean is_wanted;
    double next_s, took_s;
} DutyCycle;

typedef struct {
    const ControllerConfig *config;
    Accounting *accounting;
    Worker *slurm, *accounting_writer, *readers;
    double recovered_s; /* when an earlier controller's raised leases have ended */
    double stepped_s;

    GHashTable *nodes, *jobs, *models, *partitions;
    double polled_s;
    gboolean is_polling, has_accounting;
    json_t *lookups; /* the ids of jobs to ask Slurm about */
    char *slurm_trouble;
    DutyCycle poll, division, decision, saving;

    char *budget_text; /* NULL for the configuration's */
    GArray *budget;
    Leases leases;
    gboolean binds;
    char *budget_trouble, *sleep_trouble;
    double promised_w; /* to jobs that have been let go and have not started */
    int free_nodes;    /* after the last decision */
    double free_w;

    json_t *totals; /* that the books have not had yet */
} Cluster;

#define FOR_EACH_NODE(cluster, node)                                                               \
    for (ClusterNode **at_ = (ClusterNode **)(cluster)->leases.nodes->pdata, *(node);              \
         at_ < (ClusterNode **)(cluster)->leases.nodes->pdata + (cluster)->leases.nodes->len &&    \
         ((node) = *at_);                                                                          \
         at_++)

#define FOR_EACH_JOB(cluster, job)                                                                 \
    for (GHashTableIter each_, *more_ = (g_hash_table_iter_init(&each_, (cluster)->jobs), &each_); \
         more_; more_ = NULL)                                                                      \
        for (ClusterJob * (job); g_hash_table_iter_next(&each_, NULL, (gpointer *)&(job));)

static inline double steady_s(void)
{
    return ns_to_s(clock_now_ns());
}

static inline double unix_s(void)
{
    return (double)g_get_real_time() / 1e6;
}

/* How far the local clock is ahead of UTC. */
double utc_offset_s(void);

void cluster_log(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Logs a lasting trouble when it begins or changes. Takes the message, which is NULL for none. */
void cluster_set_trouble(char **trouble, char *message);

/* Has `scontrol update` run with these words, which it takes. `done` may be NULL. */
void cluster_update(Cluster *cluster, json_t *words, WorkDone done, gpointer data);

/* The job of an update whose first word was "job=ID", or NULL if it has been forgotten since. */
ClusterJob *cluster_updated_job(const Cluster *cluster, const json_t *words);

/* These add one that is not known. */
ClusterNode *cluster_node(Cluster *cluster, const char *name);
ClusterJob *cluster_job(Cluster *cluster, const char *id);

/* For a node that an earlier controller left with at most this fallback. */
ClusterNode *cluster_recover_node(Cluster *cluster, const char *name, double fallback_w);

gboolean cluster_node_is_silent(const Cluster *cluster, const ClusterNode *node);
gboolean cluster_node_is_off(const Cluster *cluster, const ClusterNode *node);
gboolean cluster_node_has_jobs(const ClusterNode *node);

/* A job that waits for its other nodes to boot runs on none of them. */
gboolean cluster_node_is_working(const ClusterNode *node);

/* Whether the planner counts on it. */
gboolean cluster_node_is_usable(const ClusterNode *node);

void partition_free(gpointer data);

void job_free(gpointer data);
void job_start_attempt(ClusterJob *job);
gboolean job_is(const ClusterJob *job, const char *state);
gboolean job_is_running(const ClusterJob *job);
uid_t job_uid(const ClusterJob *job);

/* A number in its plan, or 0. */
double job_planned(const ClusterJob *job, const char *key);
void job_set_planned(ClusterJob *job, const char *key, double value);

/* The word for scontrol that brings its admin comment up to date. */
json_t *job_comment_word(const ClusterJob *job);
