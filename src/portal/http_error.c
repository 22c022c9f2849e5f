#include "portal/http_error.h"

#define REFUSAL_ERROR g_quark_from_static_string("joulery-refusal")

gboolean refuse(GError **error, HttpStatus status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_propagate_error(error, g_error_new_valist(REFUSAL_ERROR, status, format, values));
    va_end(values);
    return FALSE;
}

unsigned refusal_status(const GError *error)
{
    if (error->domain == REFUSAL_ERROR)
        return (unsigned)error->code;
    return g_error_matches(error, JOULERY_ERROR, JOULERY_ERROR_INPUT) ? 400 : 500;
}
