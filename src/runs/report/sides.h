/* The runs that the user names for a comparison or a report.
 *
 * A side is {"name": text, "runs": [summary, ...], "folders": [path or null, ...]}. It is named by
 * a run, which brings its repeats along; by several with commas between them; by "tag:NAME"; or by
 * a file from --export-json.
 */
#pragma once

#include "base/json.h"
#include "model/tariff.h"
#include "runs/store/store.h"

/* An array with a side for each name. */
json_t *sides_load(const char *store, RunFinder find, char *const *names, GError **error);

json_t *side_new(const char *name);
void side_add(json_t *side, json_t *summary, const char *folder);

/* Gives every run its "bill". */
gboolean sides_add_cost(const json_t *sides, const Tariff *tariff, GError **error);
