/* The documents of `joulery tags`. */
#pragma once

#include "base/json.h"

/* An array with an object for each node type and job size that a tag has run on. */
json_t *tag_overview(const char *store, const char *tag);

/* From many such objects: an array with one for each node type and control, whose "settings" have
 * the tags' mean time, power, energy and EDP relative to the default, and a "recommended" one. */
json_t *tag_site_overview(const json_t *overviews);
