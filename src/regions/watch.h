/* Follows the regions of one job on one node. Until a process reports, a sample costs a few stores.
 *
 *     Watch *watch = watch_new(folder, gauges, start_ns);
 *     watch_sample(watch, now_ns);                      at each sample
 *     watch_settle(watch, then_ns, totals);             for each sample, later
 *     watch_finish(watch, end_ns, gauges, record, &error);
 */
#pragma once

#include "base/json.h"
#include "regions/folder.h"
#include "regions/profile.h"

typedef struct Watch Watch;

Watch *watch_new(const Folder *folder, const GArray *gauges, int64_t start_ns);
void watch_free(Watch *watch);

void watch_sample(Watch *watch, int64_t now_ns);

/* Gives the gauges' totals at a sample, once they are final. */
void watch_settle(Watch *watch, int64_t time_ns, const GaugeTotal *totals);

/* Takes the last sample, whose totals were given last, and adds `regions`, `profile` and `work` to
 * a node's record. `gauges` are the same as before, now with their ranges. */
gboolean watch_finish(Watch *watch, int64_t end_ns, const GArray *gauges, json_t *record,
                      GError **error);

/* Appends flags for what the job's processes met, and for probes that were asked for in vain. */
void watch_flags(const Watch *watch, gboolean openmp, gboolean mpi, json_t *flags);
