/* Whether a run's records cover all of its job. */
#pragma once

#include "base/json.h"

/* Flags meters that have not finished, and nodes that the job reached and nobody measured. */
void coverage_flag(const json_t *records, json_t *flags);

/* Whether some ranks of the launch have no record at all. */
gboolean coverage_lacks_ranks(const json_t *records);
