/* Forecasts as `predict` and `tags` give them. */
#pragma once

#include "base/json.h"
#include "model/projection.h"

/* {"settings": [...], "default": {...}, "pick": {...}}, where the last two are among the first. */
json_t *forecasts_to_json(SettingKind kind, const GArray *forecasts, guint default_index,
                          guint pick);
