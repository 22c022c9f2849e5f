/* Where a job's runner is started: on this machine, or through Slurm. */
#pragma once

#include "portal/settings.h"

typedef struct {
    /* Starts the runner on a folder that holds an order, and returns when it has ended. */
    gboolean (*run)(const PortalSettings *settings, const char *folder, GError **error);

    /* Returns when the runner that an earlier server started there has ended. */
    void (*rejoin)(const PortalSettings *settings, const char *folder);
} Backend;

extern const Backend LOCAL_BACKEND, SLURM_BACKEND;
