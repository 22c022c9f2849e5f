/* Values in Avro's binary encoding, one after another, as Hadoop 3 writes its job histories. */
#pragma once

#include "base/json.h"
#include "base/table/lines.h"

/* Hands over each value as Avro's JSON encoding would have it. FALSE if the bytes do not fit or are
 * past the limits, with an error only if they could not be read. */
gboolean avro_decode_all(json_t *schema, Lines *lines, void (*take)(const json_t *, void *),
                         void *data, GError **error);
