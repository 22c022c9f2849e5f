/* Jansson with g_autoptr, and the few things that every user of it needs. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

#define JSON_LIMIT_MIB 16 /* for a document that does not grow with the number of runs */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A JSON string from any bytes: those that are not UTF-8 become U+FFFD. NULL gives NULL. */
json_t *json_text(const char *bytes);

/* A JSON array of such strings. */
json_t *json_texts(char *const *strv);

/* And back: the strings in an array. Empty for anything else. */
GStrv json_to_strv(const json_t *array);

/* An object's keys as one JSON string, in the order in which they were set. */
json_t *json_join_keys(json_t *object, const char *separator);

/* A member of an object. Where it is absent or of another type: 0, or the fallback. */
double json_get_number(const json_t *object, const char *key);
const char *json_get_string(const json_t *object, const char *key, const char *fallback);

/* A number that may be absent, which gives NAN. */
double json_get_optional(const json_t *object, const char *key);

/* The document in a file that a user named. */
json_t *json_read(const char *path, size_t limit_mib, GError **error);

/* Prints a document and a newline, indented. Returns FALSE with errno set on a write error. */
gboolean json_print(const json_t *document, FILE *stream);

/* Replaces a file with a document, atomically, readable by its owner alone and without fsync. */
gboolean json_save(const json_t *document, const char *path, GError **error);
