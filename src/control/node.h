/* The machine as the daemon runs it: the site's settings, the idle governor, the budget, and the
 * clocks that drive them. Leases (lease.h) are laid over this. */
#pragma once

#include "control/governor.h"
#include "control/rules.h"

typedef struct {
    Sysroot *root;
    Rules rules;
    Panel *panel;
    Monitor *monitor;
    Governor governor;

    /* Whoever changes these calls node_update. */
    guint n_leases, n_readers;
    double job_budget_w;
    gconstpointer
        governor_holder; /* the lease that has the job's budget or the proportional mode */

    guint timer;
    int64_t busy_ns, metrics_ns;
} Node;

/* Undoes what an earlier daemon left, and applies the site's settings. Takes the root. */
Node *node_open(Sysroot *root, const Rules *rules, const char *folder, GError **error);

/* Restores the machine. */
gboolean node_close(Node *node, GError **error);

/* Brings the monitor, the governors and the knobs in line with the fields. */
gboolean node_update(Node *node, GError **error);

/* Refuses a budget that cannot be held, with the arithmetic. */
gboolean node_check_budget(Node *node, double budget_w, GError **error);
