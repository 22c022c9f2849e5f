/* A job's phases, laid over a run's traces. Phases may overlap, so each has two figures:
 * "energy_j" is all that the job used while it ran, and "own_energy_j" shares time that several
 * phases have in common evenly. With the row for the time outside any phase, those add up. */
#pragma once

#include "runs/report/traces.h"

/* `spans` has an array of [from, to] in Unix seconds for each phase's name. Returns the document
 * of ADDITIONS_FILE. Without a run, it has times and no energy. */
json_t *phases_measure(const StoredRun *run, json_t *spans, json_t *params, GError **error);
