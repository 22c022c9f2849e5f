/* What `joulery learn` found of a node type: how some kernels respond to one control. */
#pragma once

#include "plan/tags/scope.h"

/* `sweeps` are the kernels', in the order of `names`. Returns the file's path. */
char *learned_save(const char *store, const TagScope *scope, char *const *names,
                   const GPtrArray *sweeps, GError **error);

/* The user's own, else the site's in /etc/joulery/models, else NULL. */
json_t *learned_load(const char *store, const TagScope *scope);

/* An array of Sweep, which is empty for NULL. */
GPtrArray *learned_sweeps(const json_t *learned);
