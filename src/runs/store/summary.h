/* A run's summary: the one document that `run`, `show`, `list` and all that follows them use.
 * docs/formats.md lists its keys. */
#pragma once

#include "base/json.h"

/* In a run's folder: phases, parameters and flags that `import` or `tune` adds to its summary. */
#define ADDITIONS_FILE "job.additions.json"

/* There too, with ".json": what a scheduler says of the job, which overrides each record. */
#define LABELS_STEM "job.labels"

/* Merges the records of a run's nodes, of which there is at least one. Totals are sums, and never
 * depend on the nodes' clocks agreeing. */
json_t *summary_merge(const json_t *records);

/* Every node's record in a run's folder. A damaged one beside good ones is left out and flagged. */
json_t *summary_load_records(const char *folder, GError **error);

/* The summary of a stored run. That of a finished run on many nodes is cached in its folder. */
json_t *summary_load(const char *folder, GError **error);

/* The same if the run has a tag, or the tag is NULL. For any other run, NULL with no error. */
json_t *summary_load_tagged(const char *folder, const char *tag, GError **error);

/* The means of some summaries, in the form of a summary, with "ci95" and "runs" added. */
json_t *summary_mean(json_t *runs);

/* The command as it could be typed again, cut to `width` characters. */
char *summary_command_line(const json_t *summary, int width);
