/* Forecasts over a setting, as JSON and as a table. */
#pragma once

#include "base/json.h"
#include "model/projection.h"

/* {"settings": [...], "default": {...}, "pick": {...}}, where the last two are among the first. */
json_t *forecasts_to_json(SettingKind kind, const GArray *forecasts, guint default_index,
                          guint pick);

/* Prints such an object, with each setting's change from the default. */
void forecasts_print(const json_t *object, FILE *stream);
