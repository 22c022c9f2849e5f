#include "base/protocol/request.h"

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

static gboolean settings_are_valid(const Settings *settings)
{
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (!value_is_valid(control, settings->values[control]))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_name(const char *text, size_t size)
{
    return memchr(text, '\0', size) &&
           text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-[]")] == '\0';
}

static gboolean job_is_valid(const JobFields *job)
{
    return is_name(job->id, sizeof job->id) && is_name(job->step, sizeof job->step) &&
           memchr(job->energy_options, '\0', sizeof job->energy_options) &&
           memchr(job->nodes, '\0', sizeof job->nodes) && job->energy_j >= 0 &&
           job->energy_j < 1e18 && settings_are_valid(&job->site_settings);
}

static gboolean grant_is_valid(const GrantFields *grant)
{
    return value_is_valid(CONTROL_NODE_CAP, grant->cap_w) &&
           value_is_valid(CONTROL_NODE_CAP, grant->fallback_w) && grant->duration_s >= 0 &&
           grant->duration_s <= LARGEST_VALUE;
}

gboolean request_is_valid(const void *bytes, size_t size)
{
    Request request;
    if (size != sizeof request)
        return FALSE;
    memcpy(&request, bytes, size);
    return request.version == REQUEST_VERSION && request.type < N_REQUEST_TYPES &&
           settings_are_valid(&request.settings) &&
           memchr(request.gpus, '\0', sizeof request.gpus) && job_is_valid(&request.job) &&
           grant_is_valid(&request.grant);
}
