/* Copies of the site's runs, for the commands that read runs from folders. */
#pragma once

#include "cluster/client/client.h"

/* Copies a job's latest run, or what there is of it so far, into the user's cache, and returns the
 * folder. Traces can be left out. */
char *fetch_job(ControllerClient *client, const char *job_id, gboolean with_traces, GError **error);

/* controller_client_ask, repeated for a while if the controller is about to know more, as when a
 * job's records are on their way. */
json_t *fetch_settled(ControllerClient *client, const char *path, json_t *request, GError **error);
