/* What `tune` found: searches/ID.json in the store. docs/tune.md lists the keys. */
#pragma once

#include "base/json.h"

#define SEARCH_FORMAT 1
#define SEARCH_PREFIX "search:" /* where an operand names a search, and not a run */

/* The path of a file in searches/, which is made if it is not there. */
char *searches_path(const char *store, const char *name);

gboolean searches_save(const char *store, const json_t *search, GError **error);

/* By its id, a unique prefix of that, or "last". */
json_t *searches_load(const char *store, const char *name, GError **error);

/* An object whose keys are the ids of the runs that succeeded in a search. */
json_t *searches_sound_runs(const char *store, const char *name, GError **error);
