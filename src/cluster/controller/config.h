/* What the site wants of its controller, from joulery.conf. docs/cluster.md and docs/budget.md have
 * the keys. */
#pragma once

#include "base/json.h"
#include "cluster/client/address.h"
#include "plan/planner.h"
#include "plan/sleep.h"

#define CONTROLLER_STATE_FOLDER "/var/lib/joulery-cluster"

typedef struct {
    const char *name;
    double limit_w;
} Rack;

typedef struct {
    Config *config_file;
    ClusterAddress address;
    const char *listen_host, *listen_port;
    uid_t agent_uid;
    const char *administrators, *state_folder, *store;
    gboolean has_slurm;

    const char *budget; /* as budget_parse takes it, or NULL */
    gboolean is_advisory, may_mold, may_resize;
    Planner planner;
    double hold_s;
    double node_peak_w;   /* of a node that has never reported; 0 for the highest that has */
    GHashTable *profiles; /* PassModel by tag, or NULL */
    GArray *racks;        /* the first stands for the cluster */
    GHashTable *rack_of;  /* an index by node */

    SleepPolicy sleep;
    GHashTable *sleepless; /* the nodes that are left alone */
    double sleep_w, wake_retries;
    const char *resume_program;
} ControllerConfig;

/* It lasts for good. */
ControllerConfig *controller_config_load(GError **error);

/* The site's wishes for a job: those of the cluster, its partition and its profile, where the last
 * wins. `profile` may be NULL. */
json_t *controller_config_defaults(const ControllerConfig *config, const char *partition,
                                   const char *profile);

/* The steps of a day, from "500kW", "08:00=3MW,20:00=4.75MW" or "off". */
GArray *controller_config_parse_budget(const char *what, const char *text, GError **error);
