/* The daemon's view of the node: the site's settings, the idle governor, the power budget, and the
 * timers that drive them. Leases (lease.h) add jobs' settings on top. */
#pragma once

#include "node/config.h"
#include "node/governor.h"
#include "node/grant.h"

typedef struct {
    Sysroot *root;
    DaemonConfig rules;
    KnobSet *knob_set;
    Monitor *monitor;
    Governor governor;

    /* Whoever changes these calls node_update. */
    guint n_leases, n_readers;
    guint n_jobs, n_slurm_clocks; /* a scheduler's jobs, and those that gave --cpu-freq */
    Grant grant;
    double job_budget_w;
    gconstpointer
        governor_holder; /* the lease that has the job's budget or the proportional mode */

    gboolean is_failing; /* the last commit failed */
    double idle_w;       /* the highest recent power without a job */
    char *site_error;    /* why one of the site's settings does not suit its knob */
    guint timer, devices_timer;
    int64_t busy_ns, metrics_ns, sampled_ns;
} Node;

/* Undoes what an earlier daemon left, and applies the site's settings. Takes ownership of
 * `root`. */
Node *node_open(Sysroot *root, const DaemonConfig *rules, const char *folder, GError **error);

/* Restores the machine, except that it leaves caps that hold its part of a cluster's budget. */
gboolean node_close(Node *node, GError **error);

/* Brings the monitor, the governors and the knobs in line with the fields. */
gboolean node_update(Node *node, GError **error);

/* These take in the drivers that have come or gone, and cost little if none has. A timer does the
 * same while the daemon reads sensors or has settings to apply. */
void node_update_knobs(Node *node);
void node_update_devices(Node *node); /* knobs and sensors */

/* Fails if the node cannot keep within a budget. The message gives the least that it needs. */
gboolean node_check_budget(Node *node, double budget_w, GError **error);

/* FALSE while the controller has granted the node only enough power to idle. */
gboolean node_can_run_jobs(Node *node);

/* For the agent's report: the node's power, what it can be held to, and the grant that it holds. */
void node_describe(Node *node, json_t *status);
