/* Which network file systems a job uses. Their servers draw power that no sensor here sees.
 * Nothing here touches those file systems, so a server that is down holds nothing up. */
#pragma once

#include "meter/sensors/sysroot.h"

typedef struct Mounts Mounts;

Mounts *mounts_open(Sysroot *root);
void mounts_close(Mounts *mounts);

/* Looks at the open files of some of these processes. */
void mounts_look(Mounts *mounts, GHashTable *pids);

/* Sets "network_file_systems" to those on which a file was seen open, or NFS moved much data. */
void mounts_describe(Mounts *mounts, double time_s, json_t *record);
