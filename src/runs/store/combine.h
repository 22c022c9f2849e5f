/* Makes one run of several that were recorded apart. The originals are left as they are. */
#pragma once

#include <glib.h>

/* The new run's folder. It has the first run's command. Refuses two that metered
 * one node at the same time, since that energy would be counted twice. */
char *combine_runs(const char *store, char *const *folders, GError **error);
