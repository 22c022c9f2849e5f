/* A node's record of a run: the document in NODE.json. */
#pragma once

#include "base/json.h"
#include "meter/accumulator.h"
#include "model/node.h"
#include "runs/store/figures.h"

#define RUN_FORMAT 1

/* A record with its identity and no figures yet. `unix_us` is when its trace's time is zero. */
json_t *record_new(const char *node, char *const *command, gint64 unix_us);

/* A channel's description, as records and `joulery sensors` give it. */
json_t *record_describe_channel(const GArray *channels, guint index);

/* Sets the channels and all figures, from each channel's total and the accumulator. Also adds
 * any flags that follow from the figures. */
void record_set_figures(json_t *record, const Total *totals, Accumulator *accumulator);

/* The arranged channels that a record describes. */
GArray *record_channels(const json_t *record);

/* Whether a rank of the launch was one of those that the record's meter served. */
gboolean record_lists_rank(const json_t *record, int rank);

/* The trace's column for the job's CPU time so far. It is empty in most rows. */
#define CPU_TIME_COLUMN "job_busy_us"

/* The trace's column for a channel, or for the job's share of a component. */
char *record_channel_column(const Channel *channel);
char *record_job_column(Component component);

/* Reads one node's record. If its meter never finished, the figures are rebuilt from its trace. */
json_t *record_load(const char *folder, const char *stem, GError **error);

/* The job's share so far, for adding up. It is 0 before the first reading, and for NULL. */
double record_job_energy_j(const json_t *record);

/* The model's power for what a record's sensors do not cover. Leaving it out overstates savings. */
double record_unmetered_w(const MachineFacts *machine, const json_t *record);
