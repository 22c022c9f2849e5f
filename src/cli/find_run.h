/* Finding the run that a user names: in the store or, for a job id, on the cluster's controller. */
#pragma once

#include <glib.h>

/* As store_find_run, but a job is copied from the controller if that has it. */
char *cli_find_run(const char *store, const char *name, GError **error);

/* The same, without copying the traces. */
char *cli_find_records(const char *store, const char *name, GError **error);
