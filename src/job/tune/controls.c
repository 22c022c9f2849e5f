#include "job/tune/controls.h"

#include "base/protocol/client.h"
#include "job/tune/values.h"
#include "plan/tags/job_settings.h"

/* The default step is the one that is left unset. */
static json_t *offered_values(Control control, const json_t *offer)
{
    json_t *values = json_pack("[s]", ""), *choice = NULL;
    size_t i = 0;
    json_array_foreach (json_object_get(offer, "choices"), i, choice) {
        if (json_number_value(choice) != json_get_number(offer, "default"))
            json_array_append_new(values,
                                  json_sprintf("%g%s", json_number_value(choice),
                                               CONTROLS[control].kind == VALUE_W ? "W" : "MHz"));
    }
    return values;
}

static gboolean add_control(Space *space, Control control, const char *list, int daemon,
                            GError **error)
{
    g_autofree char *option = g_strconcat("--", CONTROLS[control].name, NULL);
    gboolean has_steps = control != CONTROL_GOVERNOR && control != CONTROL_NODE_CAP;
    g_autoptr(json_t) offer = has_steps ? job_settings_ask_offer(daemon, control, error) : NULL;
    if (has_steps && !offer)
        return FALSE;
    g_autoptr(json_t) values = offer && g_ascii_strcasecmp(list, "all") == 0
                                   ? offered_values(control, offer)
                                   : values_parse(option, list, TRUE, error);
    for (size_t i = 0; i < json_array_size(values); i++) {
        const char *text = json_string_value(json_array_get(values, i));
        if (*text && !control_parse(control, option, text, &(double){0}, error))
            return FALSE;
    }
    return values &&
           space_add_values(space, VARIABLE_CONTROL, CONTROLS[control].name, values, error);
}

gboolean controls_add(Space *space, char *const lists[N_CONTROLS], const char *sysroot, int *daemon,
                      GError **error)
{
    *daemon = -1;
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (!lists[control])
            continue;
        if (*daemon < 0 && (*daemon = daemon_connect_or_start(sysroot, error)) < 0) {
            g_prefix_error(error, "cannot vary %s: ", CONTROLS[control].name);
            return FALSE;
        }
        if (!add_control(space, control, lists[control], *daemon, error))
            return FALSE;
    }
    return TRUE;
}
