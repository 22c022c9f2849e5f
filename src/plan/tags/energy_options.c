#include "plan/tags/energy_options.h"

#include <string.h>

#include "base/error.h"
#include "base/protocol/request.h"

#define DEFAULT_RESTART_S 60

json_t *energy_options_parse(const char *text)
{
    json_t *energy_options = json_object();
    g_auto(GStrv) pairs = g_strsplit(text ? text : "", ",", -1);
    for (char **pair = pairs; *pair; pair++) {
        char *equals = strchr(*pair, '=');
        if (!equals)
            continue;
        *equals = '\0';
        g_autofree char *value = g_uri_unescape_string(equals + 1, NULL);
        json_object_set_new(energy_options, *pair, json_text(value));
    }
    return energy_options;
}

char *energy_options_format(json_t *energy_options)
{
    GString *text = g_string_new(NULL);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (energy_options, key, value) {
        g_string_append_printf(text, "%s%s=", text->len ? "," : "", key);
        g_string_append_uri_escaped(text, json_string_value(value), NULL, FALSE);
    }
    return g_string_free(text, FALSE);
}

gboolean energy_options_to_settings(const json_t *energy_options, JobSettings *job_settings,
                                    GError **error)
{
    const char *policy = json_get_string(energy_options, "policy", NULL);
    *job_settings = (JobSettings){0};
    for (Control control = 0; control < CONTROL_PROPORTIONAL; control++) {
        const char *name = CONTROLS[control].name,
                   *text = json_get_string(energy_options, name, NULL);
        if (text &&
            !control_parse(control, name, text, &job_settings->settings.values[control], error))
            return FALSE;
    }
    return job_settings_parse_varied(json_get_string(energy_options, "vary", NULL),
                                     &job_settings->varied, error) &&
           (!policy || strcmp(policy, "none") == 0 ||
            policy_parse(&job_settings->policy, policy,
                         json_get_string(energy_options, "max-slowdown", NULL), error));
}

gboolean energy_options_restart_s(const json_t *energy_options, double *restart_s, GError **error)
{
    const char *text = json_get_string(energy_options, "malleable", NULL);
    *restart_s = text ? DEFAULT_RESTART_S : 0;
    if (!text || !*text)
        return TRUE;
    return quantity_parse("--energy-malleable", text, UNIT_S, restart_s, error) &&
           (*restart_s > 0 || error_input(error, "--energy-malleable: a restart takes some time"));
}

gboolean tag_check_name(const char *what, const char *tag, GError **error)
{
    return !tag || (*tag && strlen(tag) <= TAG_MAX_BYTES && g_utf8_validate(tag, -1, NULL)) ||
           error_input(error, "%s: give a name of 1 to %d bytes of UTF-8", what, TAG_MAX_BYTES);
}

gboolean energy_options_check(const char *text, GError **error)
{
    if (strlen(text) >= ENERGY_OPTIONS_SIZE)
        return error_input(error, "the energy options are too long; shorten the tag");
    g_autoptr(json_t) energy_options = energy_options_parse(text);
    const char *tag = json_get_string(energy_options, "tag", NULL);
    JobSettings job_settings;
    if (!tag_check_name("--energy-tag", tag, error) ||
        !energy_options_to_settings(energy_options, &job_settings, error) ||
        !energy_options_restart_s(energy_options, &(double){0}, error))
        return FALSE;
    if (job_settings.policy.kind != POLICY_NONE &&
        job_settings.settings.values[job_settings.varied] > 0)
        return error_input(error, "--energy-policy chooses %s, so give only one of them",
                           CONTROLS[job_settings.varied].name);
    return job_settings.policy.kind == POLICY_NONE || tag ||
           error_input(error, "--energy-policy learns from a job's earlier runs, so name the job "
                              "with --energy-tag");
}
