/* A run's summary: the one document that `run`, `show`, `list` and all that follows them use.
 * docs/formats.md lists its keys. Read its figures through figures.h. */
#pragma once

#include "runs/store/figures.h"

/* A file in a run's folder, with the phases, parameters and flags that `import` or `tune` added. */
#define ADDITIONS_FILE "job.additions.json"

/* The stem of the file with the scheduler's facts about the job, which override each record's. */
#define LABELS_STEM "job.labels"

/* Merges the records of a run's nodes, of which there is at least one. Totals are sums, and never
 * depend on the nodes' clocks agreeing. */
json_t *summary_merge(const json_t *records);

/* Every node's record in a run's folder. A damaged one beside good ones is left out and flagged. */
json_t *summary_load_records(const char *folder, GError **error);

/* The summary of a stored run. That of a finished run on many nodes is cached in its folder. */
json_t *summary_load(const char *folder, GError **error);

/* As summary_load, but a run without this tag gives NULL and no error. A NULL tag matches all. */
json_t *summary_load_tagged(const char *folder, const char *tag, GError **error);

/* The means of some summaries, in the form of a summary, with "ci95" and "runs" added. */
json_t *summary_mean(json_t *runs);

/* Whether all nodes had one type and the same clocks and caps. If not, the run says nothing about
 * any one type or setting. */
gboolean summary_nodes_are_alike(const json_t *summary);

/* The command as it could be typed again, cut to `width` characters. */
char *summary_command_line(const json_t *summary, int width);
