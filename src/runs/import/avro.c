#include "runs/import/avro.h"

#include <stdint.h>
#include <string.h>

#define MAX_DEPTH 32
#define MAX_PARTS 200000     /* of one value */
#define MAX_BYTES (16 << 20) /* likewise */
#define PARTS_PER_BYTE 16    /* some take no bytes, so a small file could ask for any number */

typedef struct {
    Lines *lines;
    GError **error;
    json_t *named; /* the schema's types, by their short names */
    int64_t n_parts, n_bytes, credit;
    gboolean is_damaged;
} Decoder;

static void collect_names(json_t *schema, json_t *named)
{
    static const char *const inner[] = {"type", "fields", "items", "values"};
    if (json_object_get(schema, "fields") || json_object_get(schema, "symbols"))
        json_object_set(named, json_get_string(schema, "name", ""), schema);
    for (size_t i = 0; i < json_array_size(schema); i++)
        collect_names(json_array_get(schema, i), named);
    for (size_t i = 0; json_is_object(schema) && i < G_N_ELEMENTS(inner); i++)
        collect_names(json_object_get(schema, inner[i]), named);
}

static const char *take_bytes(Decoder *decoder, int64_t length)
{
    decoder->is_damaged |= length < 0 || length > MAX_BYTES - decoder->n_bytes;
    if (decoder->is_damaged)
        return NULL;
    const char *bytes = lines_take(decoder->lines, (size_t)length, decoder->error);
    decoder->is_damaged = !bytes;
    decoder->n_bytes += length;
    decoder->credit += PARTS_PER_BYTE * length;
    return bytes;
}

static int64_t take_long(Decoder *decoder)
{
    uint64_t zigzag = 0;
    const char *byte = NULL;
    for (int shift = 0; shift < 64 && (byte = take_bytes(decoder, 1)); shift += 7) {
        zigzag |= (uint64_t)(*byte & 0x7f) << shift;
        if (!(*byte & 0x80))
            break;
    }
    return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

static json_t *take_string(Decoder *decoder)
{
    int64_t length = take_long(decoder);
    const char *bytes = take_bytes(decoder, length);
    g_autofree char *text = bytes ? g_strndup(bytes, (size_t)length) : NULL;
    return json_text(text);
}

static json_t *decode(Decoder *decoder, json_t *schema, int depth);

/* Arrays and maps come in blocks. A negative count is followed by the block's size. */
static json_t *decode_blocks(Decoder *decoder, json_t *schema, gboolean is_map, int depth)
{
    json_t *all = is_map ? json_object() : json_array();
    for (int64_t n; !decoder->is_damaged && (n = take_long(decoder));) {
        if (n < 0)
            take_long(decoder);
        decoder->is_damaged |= n < -MAX_PARTS || n > MAX_PARTS;
        for (int64_t i = 0; !decoder->is_damaged && i < ABS(n); i++) {
            g_autoptr(json_t) key = is_map ? take_string(decoder) : NULL;
            json_t *value = decode(decoder, schema, depth);
            if (is_map)
                json_object_set_new(all, json_string_value(key), value);
            else
                json_array_append_new(all, value);
        }
    }
    return all;
}

static json_t *decode_record(Decoder *decoder, const json_t *fields, int depth)
{
    json_t *record = json_object();
    size_t i = 0;
    const json_t *field = NULL;
    json_array_foreach (fields, i, field)
        json_object_set_new(record, json_get_string(field, "name", ""),
                            decode(decoder, json_object_get(field, "type"), depth));
    return record;
}

static json_t *decode(Decoder *decoder, json_t *schema, int depth)
{
    decoder->is_damaged |=
        !schema || ++depth > MAX_DEPTH || ++decoder->n_parts > MAX_PARTS || --decoder->credit < 0;
    if (decoder->is_damaged)
        return NULL;
    if (json_is_array(schema))
        return json_pack(
            "{so?}", "value",
            decode(decoder, json_array_get(schema, (size_t)take_long(decoder)), depth));

    const char *type =
        json_is_string(schema) ? json_string_value(schema) : json_get_string(schema, "type", "");
    if (strcmp(type, "record") == 0)
        return decode_record(decoder, json_object_get(schema, "fields"), depth);
    if (strcmp(type, "enum") == 0)
        return json_incref(
            json_array_get(json_object_get(schema, "symbols"), (size_t)take_long(decoder)));
    if (strcmp(type, "array") == 0)
        return decode_blocks(decoder, json_object_get(schema, "items"), FALSE, depth);
    if (strcmp(type, "map") == 0)
        return decode_blocks(decoder, json_object_get(schema, "values"), TRUE, depth);
    if (strcmp(type, "string") == 0 || strcmp(type, "bytes") == 0)
        return take_string(decoder);
    if (strcmp(type, "int") == 0 || strcmp(type, "long") == 0)
        return json_integer(take_long(decoder));

    /* No field that is read has any of these types. */
    static const struct {
        const char *type;
        int bytes;
    } skipped[] = {{"null", 0}, {"boolean", 1}, {"float", 4}, {"double", 8}};
    for (size_t i = 0; i < G_N_ELEMENTS(skipped); i++) {
        if (strcmp(type, skipped[i].type) == 0)
            return take_bytes(decoder, skipped[i].bytes) ? json_null() : NULL;
    }
    const char *dot = strrchr(type, '.');
    return decode(decoder, json_object_get(decoder->named, dot ? dot + 1 : type), depth);
}

gboolean avro_decode_all(json_t *schema, Lines *lines, void (*take)(const json_t *, void *),
                         void *data, GError **error)
{
    g_autoptr(json_t) named = json_object();
    collect_names(schema, named);
    Decoder decoder = {.lines = lines, .error = error, .named = named, .credit = MAX_PARTS};
    while (!decoder.is_damaged && lines_has_more(lines, error)) {
        decoder.n_parts = decoder.n_bytes = 0;
        g_autoptr(json_t) value = decode(&decoder, schema, 0);
        decoder.is_damaged |= decoder.n_bytes == 0;
        if (!decoder.is_damaged)
            take(value, data);
    }
    return !decoder.is_damaged && !*error;
}
