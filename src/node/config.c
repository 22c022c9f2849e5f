#include "node/config.h"

#include <string.h>

#include "base/error.h"
#include "plan/policy.h"

#define SEPARATORS ", \t"

static gboolean read_access(DaemonConfig *rules, const Config *config, GError **error)
{
    static const char *const keys[] = {"read", "jobs", "machine", "controls", NULL};
    rules->readers = config_get(config, "access", "read", "*");
    rules->job_users = config_get(config, "access", "jobs", "");
    rules->machine_users = config_get(config, "access", "machine", "");

    const char *list = config_get(config, "access", "controls", NULL);
    for (Control control = 0; control < N_CONTROLS; control++)
        rules->is_allowed[control] = !list;
    g_auto(GStrv) names = g_strsplit_set(list ? list : "", SEPARATORS, -1);
    for (char **name = names; *name; name++) {
        if (!**name)
            continue;
        if (control_named(*name) == N_CONTROLS)
            return error_input(error, "%s: no control '%s' (see 'joulery run --help')",
                               config_where(config, "access", "controls"), *name);
        rules->is_allowed[control_named(*name)] = TRUE;
    }
    return config_check_keys(config, "access", keys, error);
}

/* Reads a section whose keys are controls, each with a prefix that says where its value goes. */
static gboolean read_settings(DaemonConfig *rules, const Config *config, const char *section,
                              GError **error)
{
    gboolean is_limits = strcmp(section, "limits") == 0;
    g_auto(GStrv) keys = config_keys(config, section);
    for (char **key = keys; *key; key++) {
        Settings *settings = !is_limits                       ? &rules->defaults
                             : g_str_has_prefix(*key, "min-") ? &rules->least
                             : g_str_has_prefix(*key, "max-") ? &rules->most
                                                              : NULL;
        Control control =
            settings ? control_named(*key + (is_limits ? strlen("min-") : 0)) : N_CONTROLS;
        const char *where = config_where(config, section, *key);
        const char *text = config_get(config, section, *key, NULL);
        if (control >= (is_limits ? CONTROL_PROPORTIONAL : CONTROL_NODE_CAP) ||
            (is_limits && control == CONTROL_GOVERNOR))
            return error_input(error, "%s: no such key (write it like %sfreq or %scpu-cap)", where,
                               is_limits ? "min-" : "", is_limits ? "max-" : "");
        if (text && !control_parse(control, where, text, &settings->values[control], error))
            return FALSE;
    }
    return TRUE;
}

/* The controller checks this section's keys, of which most are its own. */
static gboolean read_cluster(DaemonConfig *rules, const Config *config, GError **error)
{
    rules->is_in_cluster = config_get(config, "cluster", "controller", NULL) != NULL;
    rules->agent_user = config_get(config, "cluster", "agent-user", CONFIG_AGENT_USER);
    rules->state_folder = config_get(config, "daemon", "state", CONFIG_STATE_FOLDER);
    return config_get_boolean(config, "sleep", "prefer-cool", &rules->reports_temperature, error) &&
           config_get_quantity(config, "sleep", "safe-period", UNIT_S, &rules->safe_s, error) &&
           config_get_quantity(config, "daemon", "peak-power", UNIT_W, &rules->peak_w, error);
}

gboolean daemon_config_read(DaemonConfig *rules, const Config *config, GError **error)
{
    static const char *const daemon_keys[] = {"read-interval", "state",    "peak-power",
                                              "metrics",       "min-gain", "idle-governor",
                                              "idle-after",    NULL};
    *rules = (DaemonConfig){.read_period_s = 0.1, .idle_after_s = 60};
    rules->metrics_path = config_get(config, "daemon", "metrics", NULL);
    rules->min_gains = config_get(config, "daemon", "min-gain", NULL);
    const char *governor = config_get(config, "daemon", "idle-governor", NULL);
    Policy checked;

    if (!config_check_keys(config, "daemon", daemon_keys, error) ||
        !config_get_quantity(config, "daemon", "read-interval", UNIT_S, &rules->read_period_s,
                             error) ||
        !config_get_quantity(config, "daemon", "idle-after", UNIT_S, &rules->idle_after_s, error) ||
        (governor &&
         !control_parse(CONTROL_GOVERNOR, config_where(config, "daemon", "idle-governor"), governor,
                        &rules->idle_governor, error)) ||
        (rules->min_gains &&
         !policy_parse_gains(&checked, config_where(config, "daemon", "min-gain"), rules->min_gains,
                             SETTING_CLOCK, error)))
        return FALSE;
    if (rules->read_period_s < 0.001 || rules->read_period_s > 10)
        return error_input(error, "%s: must be from 1ms to 10s",
                           config_where(config, "daemon", "read-interval"));
    return read_cluster(rules, config, error) && read_access(rules, config, error) &&
           read_settings(rules, config, "limits", error) &&
           read_settings(rules, config, "defaults", error);
}
