#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(joulery_error, joulery_error)

G_GNUC_PRINTF(4, 0)
static void set_error(GError **error, JouleryError code, const char *cause, const char *format,
                      va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_set_error(error, JOULERY_ERROR, code, "%s%s%s", text, cause ? ": " : "", cause ? cause : "");
}

gboolean error_failed(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_error(error, JOULERY_ERROR_FAILED, NULL, format, args);
    va_end(args);
    return FALSE;
}

gboolean error_input(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_error(error, JOULERY_ERROR_INPUT, NULL, format, args);
    va_end(args);
    return FALSE;
}

gboolean error_system(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_error(error, JOULERY_ERROR_FAILED, g_strerror(errno), format, args);
    va_end(args);
    return FALSE;
}
