/* The controller's settings from joulery.conf. docs/cluster.md and docs/budget.md list the keys. */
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

    const char *budget; /* as controller_config_parse_budget takes it */
    gboolean is_advisory, may_mold, may_resize;
    Planner planner;
    double hold_s;        /* [budget] gate */
    double node_peak_w;   /* assumed until a node reports; 0 for the highest peak so far */
    GHashTable *profiles; /* PassModel by tag, or NULL */
    GArray *racks;        /* Rack; the first is the whole cluster */
    GHashTable *rack_of;  /* an index into `racks`, by node name */

    SleepPolicy sleep;
    GHashTable *excluded_from_sleep; /* the names in [sleep] exclude */
    double sleep_w, wake_retries;
    const char *resume_program;
} ControllerConfig;

/* The result is static, and is never freed. */
ControllerConfig *controller_config_load(GError **error);

/* The site's default energy options for a job, from [jobs], [partition NAME] and [profile NAME].
 * Later sections override earlier ones. `profile` may be NULL. */
json_t *controller_config_defaults(const ControllerConfig *config, const char *partition,
                                   const char *profile);

/* An array of BudgetStep, from "500kW", "08:00=3MW,20:00=4.75MW" or "off". */
GArray *controller_config_parse_budget(const char *what, const char *text, GError **error);
