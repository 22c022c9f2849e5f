/* Where a job's runner is started: on this machine, or through Slurm. */
#pragma once

#include "portal/settings.h"

typedef struct {
    /* Starts the runner on a job's folder, and waits for it to end. */
    gboolean (*run)(const PortalSettings *settings, const char *folder, GError **error);

    /* Waits for a runner that a previous server started on the folder. */
    void (*reattach)(const PortalSettings *settings, const char *folder);
} Backend;

extern const Backend LOCAL_BACKEND, SLURM_BACKEND;
