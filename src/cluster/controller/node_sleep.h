/* Putting idle nodes to sleep through Slurm's power saving, by the policy in plan/sleep.h. */
#pragma once

#include "cluster/controller/cluster.h"

extern const char *const SLURM_NODE_NAMES[N_SLURM_NODE_STATES];

/* Takes Slurm's word on a node, with its reason. */
void node_sleep_observe(Cluster *cluster, ClusterNode *node, SlurmNodeState state,
                        const char *reason);

void node_sleep_step(Cluster *cluster);

/* An administrator's {"nodes", "action", "hold"}, where the action is "suspend" or "resume". Gives
 * the words for `scontrol update`, one array for each time that it must be run. */
json_t *node_sleep_command(Cluster *cluster, const json_t *request, const char *who,
                           GError **error);

/* Of a resume program's {"nodes"}, gives those that the budget now has room to boot. */
json_t *node_sleep_clear_for_boot(Cluster *cluster, const json_t *request, GError **error);
