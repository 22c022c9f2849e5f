/* Labels: what the scheduler knows of a job and its nodes do not, such as its owner, its account
 * and its exit status. They are JSON objects, as accounting_label takes them. */
#pragma once

#include "cluster/controller/cluster.h"

/* These return NULL for a job that has not run. */
json_t *labels_of_row(const SlurmJobRow *row);
json_t *labels_of_job(const ClusterJob *job);
json_t *labels_of_requeued(const ClusterJob *job);

/* Queues an array of labels, which it takes, for the accounting database. */
void labels_save(Cluster *cluster, json_t *labels);

/* A WorkDone, with the cluster as its data, for accounting work that returns changed summaries. It
 * drops the models that are now out of date, and gives slurmdbd the energy of jobs that ended. */
void labels_on_summaries(gpointer data, json_t *input, json_t *summaries, const GError *error);
