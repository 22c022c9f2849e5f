/* Values in Avro's binary encoding, one after another, as Hadoop 3 writes its job histories. */
#pragma once

#include "base/json.h"

/* Hands over each value as Avro's JSON encoding would have it. FALSE if the bytes do not fit. */
gboolean avro_decode_all(json_t *schema, GBytes *bytes, void (*take)(const json_t *, void *),
                         void *data);
