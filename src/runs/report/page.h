/* A page is a document of typed sections, which the views in web/ draw:
 *
 *     {"format": 1, "title": text, "sections": [{"type": "power", ...}, ...]}
 *
 * A new type of section is a file in web/sections/ and a row in web/views.js.
 */
#pragma once

#include "base/json.h"

json_t *page_new(const char *title);

/* Appends a section, and takes over the reference to its members. */
void page_add(json_t *page, const char *type, json_t *members);

/* Writes one HTML file that holds the document and the views, and loads nothing. */
gboolean page_write(const json_t *page, const char *path, GError **error);
