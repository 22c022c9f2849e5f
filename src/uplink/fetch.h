/* Copies of the site's runs, for the commands that read runs from folders. */
#pragma once

#include "uplink/uplink.h"

/* Copies a job's latest run, or what there is of it so far, into the user's cache, and returns the
 * folder. Traces can be left out. */
char *fetch_job(Uplink *uplink, const char *job_id, gboolean with_traces, GError **error);

/* uplink_ask, repeated for a while if the controller is about to know more, as when a job's records
 * are on their way. */
json_t *fetch_settled(Uplink *uplink, const char *path, json_t *request, GError **error);
