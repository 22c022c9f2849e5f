/* Follows the regions of one job on one node. Until a process reports, a sample costs a few stores.
 *
 *     RegionTracker *tracker = region_tracker_new(folder, gauges, start_ns);
 *     region_tracker_sample(tracker, now_ns);                      at each sample
 *     region_tracker_settle(tracker, then_ns, totals);             for each sample, later
 *     region_tracker_finish(tracker, end_ns, gauges, record, &error);
 */
#pragma once

#include "base/json.h"
#include "profile/probe_folder.h"
#include "profile/profile.h"

typedef struct RegionTracker RegionTracker;

RegionTracker *region_tracker_new(const ProbeFolder *folder, const GArray *gauges,
                                  int64_t start_ns);
void region_tracker_free(RegionTracker *tracker);

void region_tracker_sample(RegionTracker *tracker, int64_t now_ns);

/* Whether any process has reported a region, a mark or work. */
gboolean region_tracker_is_active(const RegionTracker *tracker);

/* Gives the gauges' totals at a sample, once they are final. */
void region_tracker_settle(RegionTracker *tracker, int64_t time_ns, const GaugeTotal *totals);

/* Takes the last sample, whose totals were given last, and adds `regions`, `profile` and `work` to
 * a node's record. `gauges` are the same as before, now with their ranges. */
gboolean region_tracker_finish(RegionTracker *tracker, int64_t end_ns, const GArray *gauges,
                               json_t *record, GError **error);

/* Appends flags for problems that the job's processes met, and for probes that were requested
 * and never attached. */
void region_tracker_flags(const RegionTracker *tracker, gboolean openmp, gboolean mpi,
                          json_t *flags);
