/* Handles the agents' periodic reports, and makes the replies: a lease, commands for the node's
 * jobs, and the time of the next report. */
#pragma once

#include "cluster/controller/cluster.h"

json_t *reports_take(Cluster *cluster, json_t *report, GError **error);

/* Notes that a node's final record of a job has reached the accounting database. */
void reports_note_delivery(Cluster *cluster, const json_t *record);

/* Whether a job is ending, and some of its final records should arrive at any moment. */
gboolean reports_are_awaited(const ClusterJob *job);

/* A running job, in the form that query_run returns, from its nodes' latest reports. */
json_t *reports_describe_job(const ClusterJob *job);

/* A job's energy so far, on all of its nodes. */
double reports_total_j(const Cluster *cluster, const ClusterJob *job);

/* The energy so far of all running jobs. */
double reports_running_j(const Cluster *cluster);
