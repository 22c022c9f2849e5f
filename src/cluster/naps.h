/* Putting idle nodes to sleep through Slurm's power saving, by the policy in plan/sleep.h. */
#pragma once

#include "cluster/cluster.h"

extern const char *const PRESENCE_NAMES[N_PRESENCES];

/* Takes Slurm's word on a node, with its reason. */
void naps_observe(Cluster *cluster, Member *member, Presence presence, const char *reason);

void naps_step(Cluster *cluster);

/* An administrator's {"nodes", "action", "hold"}, where the action is "suspend" or "resume". Gives
 * the words for `scontrol update`, one array for each time that it must be run. */
json_t *naps_command(Cluster *cluster, const json_t *request, const char *who, GError **error);

/* Of a resume program's {"nodes"}, gives those that the budget now has room to boot. */
json_t *naps_clear_for_boot(Cluster *cluster, const json_t *request, GError **error);
