/* Fetches jobs' runs from the controller, for the commands that read runs from folders. */
#pragma once

#include "cluster/client/client.h"

/* Copies a job's latest run, or what there is of it so far, into the user's cache, and returns the
 * folder. Traces can be left out. */
char *fetch_job(ControllerClient *client, const char *job_id, gboolean with_traces, GError **error);

/* Like controller_client_ask, but it retries for up to 30 s while the controller answers "again",
 * as it does when a job's records are about to arrive. */
json_t *fetch_settled(ControllerClient *client, const char *path, json_t *request, GError **error);
