/* Sides (see sides.h) set against the first of them. docs/compare.md describes the document. */
#pragma once

#include "base/json.h"

json_t *comparison_new(const json_t *sides);

/* Fails if the sides are not fit for an automatic check: their hardware or bases differ, or a
 * run failed or is incomplete. */
gboolean comparison_check_fair(const json_t *comparison, GError **error);

/* Fails if a side's energy is more than `limit_percent` above the first's, and not by noise. */
gboolean comparison_check_limit(const json_t *comparison, double limit_percent, GError **error);

/* "A", "B", ... "Z", "27", ... The text lasts for good. */
const char *comparison_label(size_t side);
