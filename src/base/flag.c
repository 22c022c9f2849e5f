#include "base/flag.h"

#include <string.h>

void flag_add(json_t *flags, const char *code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    json_array_append_new(flags, json_pack("{ss so}", "code", code, "message", json_text(message)));
}

gboolean flag_is_set(const json_t *flags, const char *code)
{
    for (size_t i = 0; i < json_array_size(flags); i++) {
        if (strcmp(json_get_string(json_array_get(flags, i), "code", ""), code) == 0)
            return TRUE;
    }
    return FALSE;
}
