/* The agents' reports, and what they are told in reply. */
#pragma once

#include "cluster/controller/cluster.h"

json_t *reports_take(Cluster *cluster, json_t *report, GError **error);

/* Notes that one of a job's records has reached the books. */
void reports_note_delivery(Cluster *cluster, const char *job_id);

/* Whether a job has ended, or is about to, and some of its records are expected at any moment. */
gboolean reports_are_awaited(const ClusterJob *job);

/* A running job in the form of query_run, from its nodes' latest reports. */
json_t *reports_describe_job(const ClusterJob *job);

/* A job's energy on all its nodes, up to now. */
double reports_total_j(const Cluster *cluster, const ClusterJob *job);

/* The energy so far of the jobs that are running. */
double reports_running_j(const Cluster *cluster);
