#include "wire/request.h"

#include <string.h>

#define LARGEST_VALUE 1e7

Request request_new(RequestType type)
{
    return (Request){.version = REQUEST_VERSION, .type = type};
}

static gboolean value_is_valid(Control control, double value)
{
    if (!(value >= 0 && value <= LARGEST_VALUE))
        return FALSE;
    if (CONTROLS[control].kind == VALUE_GOVERNOR)
        return value == (int)value && value < g_strv_length((char **)GOVERNORS);
    return CONTROLS[control].kind != VALUE_FLAG || value == 0 || value == 1;
}

gboolean request_is_valid(const void *bytes, size_t size)
{
    Request request;
    if (size != sizeof request)
        return FALSE;
    memcpy(&request, bytes, size);
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (!value_is_valid(control, request.settings.values[control]))
            return FALSE;
    }
    return request.version == REQUEST_VERSION && request.type < N_REQUEST_TYPES &&
           memchr(request.gpus, '\0', sizeof request.gpus);
}
