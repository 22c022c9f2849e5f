/* Measuring several commands in turn, so that drift in the machine falls on all alike. */
#pragma once

#include "job/job.h"

/* Runs each shell command `rounds` times, in an order that is shuffled in every round. Each
 * command's runs are stored as a group of repeats. Returns an array of summaries for each command,
 * or NULL as soon as one fails. */
json_t *job_interleave(char *const *commands, int rounds, JobOptions options, Streams *streams,
                       void (*on_run)(int done, void *data), void *data, GError **error);
