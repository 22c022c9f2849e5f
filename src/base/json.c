#include "base/json.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

json_t *json_text(const char *bytes)
{
    g_autofree char *valid = bytes ? g_utf8_make_valid(bytes, -1) : NULL;
    return json_string(valid);
}

json_t *json_texts(char *const *strv)
{
    json_t *array = json_array();
    for (; strv && *strv; strv++)
        json_array_append_new(array, json_text(*strv));
    return array;
}

GStrv json_to_strv(const json_t *array)
{
    GStrv strv = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0, n = 0; i < json_array_size(array); i++) {
        if (json_is_string(json_array_get(array, i)))
            strv[n++] = g_strdup(json_string_value(json_array_get(array, i)));
    }
    return strv;
}

json_t *json_join_keys(json_t *object, const char *separator)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        g_string_append_printf(text, "%s%s", text->len ? separator : "", json_object_iter_key(at));
    return json_string(text->str);
}

double json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

double json_get_optional(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_get_string(const json_t *object, const char *key, const char *fallback)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : fallback;
}

json_t *json_read(const char *path, size_t limit_mib, GError **error)
{
    json_error_t cause;
    g_autofree char *text = file_read_text(path, limit_mib, error);
    json_t *document = text ? json_loads(text, 0, &cause) : NULL;
    if (text && !document && *cause.text)
        error_input(error, "%s, line %d: not valid JSON: %s", path, cause.line, cause.text);
    else if (text && !document)
        error_input(error, "%s does not fit in memory", path);
    return document;
}

gboolean json_print(const json_t *document, FILE *stream)
{
    return json_dumpf(document, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) == 0 &&
           fputc('\n', stream) != EOF && fflush(stream) == 0;
}

/* g_file_set_contents would fsync, which costs more than all the rest of a short run. */
gboolean json_save(const json_t *document, const char *path, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream)
        return error_system(error, "cannot write %s", path);

    gboolean written = json_print(document, stream);
    if (fclose(stream) == 0 && written && rename(draft, path) == 0)
        return TRUE;
    error_system(error, "cannot write %s", path);
    unlink(draft);
    return FALSE;
}
