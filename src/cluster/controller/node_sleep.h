/* Putting idle nodes to sleep through Slurm's power saving, by the policy in plan/sleep.h. */
#pragma once

#include "cluster/controller/cluster.h"

extern const char *const SLURM_NODE_NAMES[N_SLURM_NODE_STATES];

/* Updates a node from its row in sinfo, and records any change of its power state. */
void node_sleep_observe(Cluster *cluster, ClusterNode *node, const SlurmNodeRow *row);

/* Suspends and wakes nodes as the policy says. */
void node_sleep_step(Cluster *cluster);

/* Handles an administrator's {"nodes", "action", "hold"}, where the action is "suspend" or
 * "resume". Returns an array of arguments for each `scontrol update` that must be run. */
json_t *node_sleep_command(Cluster *cluster, const json_t *request, const char *who,
                           GError **error);

/* Handles joulery-boot's {"nodes"}, and returns those that the budget now has room to boot. */
json_t *node_sleep_clear_for_boot(Cluster *cluster, const json_t *request, GError **error);
