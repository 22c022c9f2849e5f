/* The meter's side of the private folder that lib/protocol/format.h describes. */
#pragma once

#include <glib.h>

#include "lib/protocol/format.h"

typedef struct {
    char *path;
    int lock; /* held while the meter lives, which tells its folder from a killed meter's */
    MeterPage *page;
} ProbeFolder;

/* Makes one in /dev/shm, or without that among the temporary files, and removes the folders that
 * killed meters left there. */
ProbeFolder *probe_folder_create(GError **error);
void probe_folder_remove(ProbeFolder *folder);

/* Maps a folder's page, with further flags for open(). NULL, with errno, if it cannot. */
MeterPage *probe_folder_map_page(const char *path, int flags);
void probe_folder_unmap_page(MeterPage *page);

/* Tells the job's processes the energy used so far. */
void probe_folder_publish(ProbeFolder *folder, int64_t time_ns, double energy_j, double power_w);

/* Adds to an environment what makes a command report to the folder, and load the probes. */
char **probe_folder_environment(const char *path, gboolean openmp, gboolean mpi,
                                char **environment);
