/* Forecasts over a setting, as tables. */
#pragma once

#include "base/json.h"

/* An object from forecasts_to_json, with each setting's change from the default. */
void forecasts_print(const json_t *object, FILE *stream);

/* One object of tag_site_overview. */
void forecasts_print_means(const json_t *group, FILE *stream);
