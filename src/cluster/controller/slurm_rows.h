/* The output of squeue, sacct and sinfo, parsed into structures.
 *
 * Where Slurm prints nothing for a field, or a word such as "N/A", the member is SLURM_ABSENT if
 * it is an integer, NAN if it is a double, and NULL if it is a string. It is never zero.
 */
#pragma once

#include <glib.h>

#define SLURM_ABSENT (-1)

typedef enum {
    SLURM_JOB_UNLISTED, /* for a job that has no row */
    SLURM_JOB_PENDING,
    SLURM_JOB_CONFIGURING, /* it has its nodes, and waits for them to boot */
    SLURM_JOB_RUNNING,
    SLURM_JOB_PAUSED, /* SUSPENDED, STOPPED, RESIZING or SIGNALING: it still has its nodes */
    SLURM_JOB_COMPLETING,
    SLURM_JOB_COMPLETED,
    SLURM_JOB_FAILED, /* also CANCELLED, TIMEOUT, NODE_FAIL and the other bad ends */
    SLURM_JOB_OTHER,  /* REQUEUE_HOLD and the like */
} SlurmJobState;

/* Why a job is pending. */
typedef enum {
    SLURM_REASON_ORDINARY, /* Resources, Priority, BeginTime, a hold: nothing is wrong with it */
    SLURM_REASON_BAD_CONSTRAINTS,
    SLURM_REASON_OTHER, /* such as a limit of its partition or its account */
} SlurmReason;

/* A row of squeue, or of sacct, which has only the first group of members. */
typedef struct {
    char *id;       /* never NULL */
    char *array_id; /* such as "12_3", for a task of a job array */
    char *name, *account, *admin_comment;
    char *partition; /* a list, for a pending job that may run in several */
    char *node_list;
    gint64 uid;
    SlurmJobState state;
    char *state_name; /* as Slurm printed it; never NULL */
    double start_unix_s, end_unix_s;
    int exit_status; /* as in a shell: 128 plus the number of a fatal signal */

    GStrv partitions; /* `partition`, split; never NULL */
    SlurmReason reason;
    char *reason_name; /* as Slurm printed it; never NULL */
    int n_nodes, max_nodes, n_cpus, min_cpus_per_node, tasks_per_node;
    int n_restarts;
    double priority;     /* 0 for a held job */
    double time_limit_s; /* INFINITY for UNLIMITED */
    double submit_unix_s, eligible_unix_s, deadline_unix_s;
    gboolean has_dependency, may_requeue;
} SlurmJobRow;

/* The order matters: the states after BUSY are those in which a node is not expected to report. */
typedef enum {
    SLURM_NODE_UNLISTED,
    SLURM_NODE_IDLE,
    SLURM_NODE_BUSY,
    SLURM_NODE_SUSPENDING,
    SLURM_NODE_ASLEEP,
    SLURM_NODE_WAKING,
    SLURM_NODE_DOWN,
    N_SLURM_NODE_STATES,
} SlurmNodeState;

/* The reason with which `joulery power suspend --hold` drains a node. */
#define KEPT_ASLEEP_REASON "joulery: kept asleep by"

/* A row of sinfo: those nodes of one partition that are alike. */
typedef struct {
    GStrv names;              /* never NULL */
    char *partition;          /* never NULL */
    int min_nodes, max_nodes; /* for a job in the partition; 1 and G_MAXINT without limits */
    int cpus;                 /* of each node */
    SlurmNodeState state;
    gboolean is_drained;     /* or closed to ordinary jobs in any other way */
    gboolean is_reserved;    /* for certain jobs, and not for maintenance */
    gboolean is_kept_asleep; /* see KEPT_ASLEEP_REASON */
    gboolean missed_resume_timeout;
} SlurmNodeRow;

typedef enum {
    SLURM_SQUEUE,
    SLURM_SACCT,
    SLURM_SINFO,
} SlurmListing;

/* The command's names for the fields that slurm_rows_parse expects, in order. */
GStrv slurm_rows_fields(SlurmListing listing);

/* An array that owns its rows: SlurmNodeRow for sinfo, and otherwise SlurmJobRow. Every field in
 * `output` must end in `delimiter`, and times must be Unix times. `output` is overwritten. */
GPtrArray *slurm_rows_parse(SlurmListing listing, char *output, const char *delimiter);

/* It accepts NULL. */
void slurm_job_row_free(SlurmJobRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmJobRow, slurm_job_row_free)

/* From a name such as "RUNNING", or sacct's "CANCELLED by 1000". */
SlurmJobState slurm_job_state_parse(const char *name);
