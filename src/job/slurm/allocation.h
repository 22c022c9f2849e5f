/* The meters on the other nodes of a Slurm allocation, for a command that starts on one of them.
 *
 *     this node                                       each joulery-step-task
 *                                                <-   ready
 *     {"key", "store", "command", "labels", ...} ->   starts to record
 *     {"exit_status"}                            ->   stores its part of the run, and ends
 *
 * Nothing here fails. What cannot be done becomes a flag.
 */
#pragma once

#include "job/options.h"
#include "meter/usage/launch.h"
#include "runs/store/writer.h"

typedef struct Allocation Allocation;

/* NULL where the command has only this node. */
Allocation *allocation_open(const JobOptions *options);
void allocation_free(Allocation *allocation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Allocation, allocation_free)

/* These all take NULL too. */

/* The launch that this node's recorder must join, to be in one run with the other nodes. */
const Launch *allocation_launch(const Allocation *allocation);

/* Whether the job runs only on other nodes, as when srun is typed on a login node. */
gboolean allocation_is_elsewhere(const Allocation *allocation);

/* Starts the others' records, with the labels and settings of this node's. */
void allocation_start(Allocation *allocation, const json_t *record, RunWriter *writer);
void allocation_stop(Allocation *allocation, int exit_status);

/* Waits for the others, and returns all nodes' records. */
json_t *allocation_records(Allocation *allocation, json_t *record);
