/* From a profile to what a node's record says about it. docs/regions.md describes the members. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

/* {"regions": [...], "profile": {"intervals": {...}, "ranks": [...], "timeline": [...]}} */
json_t *explain_profile(const Profile *profile);
