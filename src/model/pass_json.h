/* The file of fitted profiles: {"format": 1, "profiles": [{"app", ...}]}. docs/fit.md has its keys.
 */
#pragma once

#include "base/json.h"
#include "model/pass.h"

#define PROFILES_FORMAT 1

json_t *pass_to_json(const PassModel *model);

/* FALSE if a figure is out of its range. */
gboolean pass_from_json(const json_t *profile, PassModel *model);

/* A table of PassModel by application. `name` is the document's, for messages. */
GHashTable *profiles_from_json(const json_t *document, const char *name, GError **error);
