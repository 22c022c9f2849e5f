#include "job/wishes.h"

#include <string.h>

#include "base/error.h"
#include "wire/request.h"

#define DEFAULT_RESTART_S 60

json_t *wishes_parse(const char *text)
{
    json_t *wishes = json_object();
    g_auto(GStrv) pairs = g_strsplit(text ? text : "", ",", -1);
    for (char **pair = pairs; *pair; pair++) {
        char *equals = strchr(*pair, '=');
        if (!equals)
            continue;
        *equals = '\0';
        g_autofree char *value = g_uri_unescape_string(equals + 1, NULL);
        json_object_set_new(wishes, *pair, json_text(value));
    }
    return wishes;
}

char *wishes_format(json_t *wishes)
{
    GString *text = g_string_new(NULL);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (wishes, key, value) {
        g_string_append_printf(text, "%s%s=", text->len ? "," : "", key);
        g_string_append_uri_escaped(text, json_string_value(value), NULL, FALSE);
    }
    return g_string_free(text, FALSE);
}

gboolean wishes_to_steering(const json_t *wishes, Steering *steering, GError **error)
{
    const char *policy = json_get_string(wishes, "policy", NULL);
    *steering = (Steering){0};
    for (Control control = 0; control < CONTROL_PROPORTIONAL; control++) {
        const char *name = CONTROLS[control].name, *text = json_get_string(wishes, name, NULL);
        if (text && !control_parse(control, name, text, &steering->settings.values[control], error))
            return FALSE;
    }
    return steering_parse_varied(json_get_string(wishes, "vary", NULL), &steering->varied, error) &&
           (!policy || strcmp(policy, "none") == 0 ||
            policy_parse(&steering->policy, policy, json_get_string(wishes, "max-slowdown", NULL),
                         error));
}

gboolean wishes_restart_s(const json_t *wishes, double *restart_s, GError **error)
{
    const char *text = json_get_string(wishes, "malleable", NULL);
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

gboolean wishes_check(const char *text, GError **error)
{
    if (strlen(text) >= WISHES_SIZE)
        return error_input(error, "the energy options are too long; shorten the tag");
    g_autoptr(json_t) wishes = wishes_parse(text);
    const char *tag = json_get_string(wishes, "tag", NULL);
    Steering steering;
    if (!tag_check_name("--energy-tag", tag, error) ||
        !wishes_to_steering(wishes, &steering, error) ||
        !wishes_restart_s(wishes, &(double){0}, error))
        return FALSE;
    if (steering.policy.kind != POLICY_NONE && steering.settings.values[steering.varied] > 0)
        return error_input(error, "--energy-policy chooses %s, so give only one of them",
                           CONTROLS[steering.varied].name);
    return steering.policy.kind == POLICY_NONE || tag ||
           error_input(error, "--energy-policy learns from a job's earlier runs, so name the job "
                              "with --energy-tag");
}
