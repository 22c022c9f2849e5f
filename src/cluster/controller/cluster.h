/* The controller's state: its nodes, its jobs and its budget. Only the main loop touches it.
 *
 * A point in time is in seconds of steady_s(), unless its name has "unix" in it.
 */
#pragma once

#include "base/clock.h"
#include "cluster/accounting/accounting.h"
#include "cluster/controller/admin_comment.h"
#include "cluster/controller/config.h"
#include "cluster/controller/http.h"
#include "cluster/controller/slurm_rows.h"
#include "cluster/controller/worker.h"
#include "plan/leases.h"

typedef struct ClusterJob ClusterJob;

typedef struct {
    LeasedNode leased; /* first, so that Leases.nodes is also a list of ClusterNode */
    char *name;
    double saved_fallback_w; /* the highest fallback cap that a restarted controller would assume */
    double advised_w;        /* its cap under the budget; in advisory mode it is not applied */

    /* From the node's reports. Until the first one, its floor and its peak are guesses. */
    gboolean has_reported;
    double reported_s;
    double power_w, idle_w, cap_w, temperature_c;
    double rest_w; /* the power of the parts that cannot be capped */
    GStrv job_ids;
    json_t *unused; /* what its daemon does not use; see node/unused.h */
    struct {
        double epoch_us, energy_j, jobs_j, unix_s;
    } meter; /* its daemon's counters, as last reported; see totals.h */

    /* From Slurm; see SlurmNodeRow. */
    SlurmNodeState state;
    gboolean is_drained, is_reserved, is_kept_asleep;
    int cpus;
    ClusterJob *job; /* the job that its cap is planned for */

    double idle_since_s;
    double changed_s;    /* when it last went to sleep or woke */
    double commanded_s;  /* when we last changed its power state; earlier polls are out of date */
    double boot_asked_s; /* when ResumeProgram last asked for the power to boot it */
    gboolean is_booting;
    int failed_wakes;
    double weight; /* the scheduling weight that we last gave it in Slurm */
} ClusterNode;

typedef struct {
    GPtrArray *nodes;
    int min_nodes, max_nodes; /* for one job */
} Partition;

/* The state of a job that starts afresh when the job is requeued. */
typedef struct {
    json_t *records;  /* each node's latest record of the running job, by node name */
    json_t *labels;   /* the labels that do not come from Slurm; see labels.h */
    json_t *settings; /* those that were chosen for it, by node type */
    GPtrArray *nodes;
    double seen_s;           /* when we first heard of the attempt */
    double settings_asked_s; /* since when a node has been waiting for settings, or 0 */
    double ended_s;          /* when a node last reported that the job was ending, or 0 */
    int n_delivered;         /* finished records that have reached the accounting database */
    gboolean is_ending, is_labelled;
    enum {
        COMMENT_DUE,
        COMMENT_SENT,
        COMMENT_DONE
    } comment; /* how far its energy is on the way into its AdminComment */
    double total_j, total_asked_s;

    /* While a budget binds; see slowdown.c. */
    double watched_s; /* the time over which the next three were summed */
    double lost_s;    /* the time that caps have cost it, by its model */
    double capped_s;  /* the time for which a cap has slowed any of its nodes */
    double cap_ws;    /* its nodes' mean cap, integrated over time */

    double slowdown;         /* the factor by which a policy's lower clock may lengthen it */
    double extended_limit_s; /* the time limit that we last gave it in Slurm, or 0 */
} JobAttempt;

/* A job's --energy-* options. */
typedef struct {
    json_t *all; /* see plan/tags/energy_options.h; NULL until they are known */
    const char *tag;
    const char *profile; /* the tag, if no profile is named */
    double restart_s;    /* the time to checkpoint and restart; 0 unless it is malleable */
} ClusterJobOptions;

struct ClusterJob {
    char *id;
    SlurmJobRow *row; /* NULL if squeue does not list the job */
    double polled_s;  /* the start of the latest poll that covered the job */
    double listed_s;  /* the start of the latest poll that listed it */
    ClusterJobOptions options;
    JobPlan plan;
    char *energy; /* the value of COMMENT_ENERGY, or NULL */
    JobAttempt attempt;
    double requeued_j; /* the energy of the previous attempt, which its output still needs */
    int requeued_nodes;

    double level;    /* its planned cap, from 0 at its nodes' floor to 1 at their peak */
    double speed;    /* expected at that cap, where 1 is uncapped on its fewest nodes */
    double worked_s; /* the work done so far, in seconds at a speed of 1 */
    double least_w;  /* the power that it adds to idle nodes at its lowest cap */
    double hold_renewed_s, released_s, resized_s;
    int size;                /* the number of nodes that the planner gave it, or 0 */
    int resize_to;           /* the number that it has been asked to restart on, or 0 */
    gboolean is_unresizable; /* it did not checkpoint when asked, or Slurm refused its size */
    char *advice;            /* the last message about it in advisory mode */
};

/* Schedules a recurring task so that it takes a bounded fraction of the time. */
typedef struct {
    gboolean is_wanted;
    double next_s; /* the earliest time for its next run */
    double took_s; /* the duration of its last run */
} DutyCycle;

typedef struct {
    const ControllerConfig *config;
    Accounting *accounting;
    Worker *slurm, *accounting_writer, *accounting_readers;
    double recovered_s; /* by then, any lease that a previous controller raised has expired */
    double stepped_s;

    GHashTable *nodes, *jobs, *models, *partitions;
    double polled_s; /* the start of the last full poll of Slurm that succeeded */
    gboolean is_polling, has_slurmdbd;
    json_t *lookups; /* its keys are the ids of the jobs to poll next */
    char *slurm_warning;
    DutyCycle poll, division, decision, saving;

    char *budget_text; /* from `joulery budget`; NULL while joulery.conf's budget applies */
    GArray *budget;
    Leases leases;
    gboolean binds; /* the nodes could draw more than the budget, or than a rack's limit */
    char *budget_warning, *sleep_warning;
    double promised_w; /* set aside for jobs that have been released and have not started */
    int free_nodes;    /* left over by the last decision, as is free_w */
    double free_w;

    json_t *totals; /* energy that has not been written to the accounting database yet */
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

/* Stores a warning that lasts, and logs it if it is new. Takes the message; NULL clears it. */
void cluster_set_warning(char **warning, char *message);

/* Queues `scontrol update` with an array of arguments, which it takes. `done` may be NULL. */
void cluster_update(Cluster *cluster, json_t *words, WorkDone done, gpointer data);

/* For the callback of an update that began with "job=ID": that job, or NULL if it is gone. */
ClusterJob *cluster_updated_job(const Cluster *cluster, const json_t *words);

/* These find a node or a job, and add it if it is new. */
ClusterNode *cluster_node(Cluster *cluster, const char *name);
ClusterJob *cluster_job(Cluster *cluster, const char *id);

/* Adds a node that a previous controller may have left with a fallback cap of up to this. */
ClusterNode *cluster_recover_node(Cluster *cluster, const char *name, double fallback_w);

/* Whether it has not reported for as long as a lease lasts. */
gboolean cluster_node_is_silent(const Cluster *cluster, const ClusterNode *node);

gboolean cluster_node_is_off(const Cluster *cluster, const ClusterNode *node);
gboolean cluster_node_has_jobs(const ClusterNode *node);

/* Like cluster_node_has_jobs, but a job that is waiting for other nodes to boot does not count. */
gboolean cluster_node_is_working(const ClusterNode *node);

/* Whether the planner may count on it. */
gboolean cluster_node_is_usable(const ClusterNode *node);

void partition_free(gpointer data);

void job_free(gpointer data);
void job_start_attempt(ClusterJob *job);
gboolean job_is(const ClusterJob *job, SlurmJobState state);

/* Whether it has nodes. For a job that Slurm does not list: whether any node reports it. */
gboolean job_is_running(const ClusterJob *job);

/* (uid_t)-1 if neither Slurm nor a node has said. */
uid_t job_uid(const ClusterJob *job);

/* Parses its energy options, unless it has them already or the text is NULL or empty. */
void job_take_options(ClusterJob *job, const char *text);

/* Whether it asked for a range of nodes, as in --nodes=2-8. */
gboolean job_is_moldable(const ClusterJob *job);

/* The argument for `scontrol update` that brings its AdminComment up to date. */
json_t *job_comment_word(const ClusterJob *job);
