/* What the books are told of jobs, and what Slurm is told of their energy. */
#pragma once

#include "cluster/controller/cluster.h"

/* These give NULL for a job that has not run. */
json_t *labels_of_row(const json_t *row);
json_t *labels_of_job(const ClusterJob *job);
json_t *labels_of_requeued(const ClusterJob *job);

/* Takes an array of them. */
void labels_file(Cluster *cluster, json_t *labels);

/* A WorkDone for whatever gives the summaries that have changed. Its data is the cluster. */
void labels_settled(gpointer data, json_t *input, json_t *summaries, const GError *error);
