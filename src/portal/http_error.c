#include "portal/http_error.h"

#define HTTP_ERROR_DOMAIN g_quark_from_static_string("joulery-http-error")

gboolean http_error(GError **error, HttpStatus status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_propagate_error(error, g_error_new_valist(HTTP_ERROR_DOMAIN, status, format, values));
    va_end(values);
    return FALSE;
}

HttpStatus http_error_status(const GError *error)
{
    if (error->domain == HTTP_ERROR_DOMAIN)
        return (HttpStatus)error->code;
    return g_error_matches(error, JOULERY_ERROR, JOULERY_ERROR_INPUT) ? HTTP_BAD_REQUEST
                                                                      : HTTP_INTERNAL_SERVER_ERROR;
}
