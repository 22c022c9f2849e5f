/* One execution at one point, as a JSON object:
 *
 *     {"point", "role", "settings", "outcome", "ok", "reason", "run", "time_s", "energy_j", ...}
 *
 * A trial whose command never started has no "run", and null for its figures.
 */
#pragma once

#include <string.h>

#include "job/tune/space.h"

#define ROLE_DEFAULT "default"
#define ROLE_SEARCH "search"
#define ROLE_CONFIRM "confirm"
#define ROLE_PROFILE "profile" /* with probes, so its figures rank nothing */

#define OUTCOME_OK "ok"
#define OUTCOME_STOPPED "stopped" /* it could no longer win */
#define OUTCOME_TIMEOUT "timeout"
#define OUTCOME_FAILED "failed"

static inline GridPoint trial_point(const json_t *trial)
{
    return json_integer_value(json_object_get(trial, "point"));
}

static inline gboolean trial_has(const json_t *trial, const char *key, const char *value)
{
    return strcmp(json_get_string(trial, key, ""), value) == 0;
}

static inline gboolean trial_is_ok(const json_t *trial)
{
    return trial_has(trial, "outcome", OUTCOME_OK);
}
