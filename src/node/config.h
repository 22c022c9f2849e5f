/* The daemon's part of the site's configuration; docs/daemon.md has the keys. By default only root
 * may change anything. */
#pragma once

#include <sys/types.h>

#include "base/config.h"
#include "base/protocol/settings.h"

typedef struct {
    /* Lists of users, @groups and "*". */
    const char *readers;
    const char *job_users;     /* may set what their scheduler's job has to itself */
    const char *machine_users; /* may set everything */
    gboolean is_allowed[N_CONTROLS];

    Settings least, most, defaults;
    double idle_governor, idle_after_s;
    const char *min_gains;

    /* On a cluster. */
    gboolean is_in_cluster;
    const char *agent_user, *state_folder;
    gboolean reports_temperature;
    double safe_s; /* how long jobs wait after the node has woken */
    double peak_w; /* the peak of a node that cannot cap; 0 takes the model's */

    double read_period_s;
    const char *metrics_path;
} DaemonConfig;

gboolean daemon_config_read(DaemonConfig *rules, const Config *config, GError **error);
