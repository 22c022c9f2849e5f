#include "cluster/controller/config.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/users.h"
#include "model/pass_json.h"
#include "plan/tags/energy_options.h"

static const struct {
    const char *section;
    const char *const *keys;
} SECTIONS[] = {
    {"cluster",
     (const char *[]){"controller", "listen", "controller-user", "agent-user", "munge-socket",
                      "report-interval", "state", "store", "administrators", "scheduler", NULL}},
    {"budget", (const char *[]){"power", "advisory", "resize", "objective", "gate",
                                "resize-interval", "profiles", "node-peak", "patience", NULL}},
    {"sleep",
     (const char *[]){"idle-time", "windows", "keep-warm", "exclude", "min-cycle", "safe-period",
                      "prefer-cool", "wake-retries", "resume", "power", NULL}},
    {"tariff", (const char *[]){"price", "price-unit", "carbon", "pue", "timezone", NULL}},
};

static const char *const JOB_KEYS[] = {"policy",   "max-slowdown", "vary",     "freq",
                                       "governor", "uncore-freq",  "gpu-freq", "cpu-cap",
                                       "dram-cap", "gpu-cap",      "node-cap", NULL};

/* Finds the key's value in `words` and gives its index. The first word is the default. */
static gboolean read_word(const Config *config_file, const char *section, const char *key,
                          const char *const *words, int *index, GError **error)
{
    const char *text = config_get(config_file, section, key, words[0]);
    for (*index = 0; words[*index]; ++*index) {
        if (g_ascii_strcasecmp(text, words[*index]) == 0)
            return TRUE;
    }
    g_autofree char *list = g_strjoinv(", ", (GStrv)words);
    return error_input(error, "%s: '%s' is not one of %s", config_where(config_file, section, key),
                       text, list);
}

static gboolean read_count(const Config *config_file, const char *section, const char *key,
                           double *count, GError **error)
{
    const char *text = config_get(config_file, section, key, NULL);
    guint64 number = (guint64)*count;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, HOSTLIST_MAX, &number, NULL))
        return error_input(error, "%s: '%s' is not a count",
                           config_where(config_file, section, key), text);
    *count = (double)number;
    return TRUE;
}

static gboolean read_nodes(const Config *config_file, const char *section, const char *key,
                           GHashTable *table, int value, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(config_get(config_file, section, key, ""), error);
    if (!names)
        g_prefix_error(error, "%s: ", config_where(config_file, section, key));
    for (char **name = names; name && *name; name++) {
        int before = GPOINTER_TO_INT(g_hash_table_lookup(table, *name));
        if (before && before != value)
            return error_input(error, "%s: %s is in another rack too",
                               config_where(config_file, section, key), *name);
        g_hash_table_insert(table, g_strdup(*name), GINT_TO_POINTER(value));
    }
    return names != NULL;
}

static gboolean read_cluster(ControllerConfig *config, GError **error)
{
    const Config *config_file = config->config_file;
    int scheduler = 0;
    if (!cluster_address_read(&config->address, config_file, error) ||
        !read_word(config_file, "cluster", "scheduler", (const char *[]){"slurm", "other", NULL},
                   &scheduler, error))
        return FALSE;
    config->has_slurm = scheduler == 0;
    const char *listen = config_get(config_file, "cluster", "listen", NULL);
    cluster_address_split(listen ? listen : config_get(config_file, "cluster", "controller", ""),
                          &config->listen_host, &config->listen_port);
    if (!listen || !strchr(listen, ':'))
        config->listen_port = config->address.port;
    config->administrators = config_get(config_file, "cluster", "administrators", "");
    config->state_folder = config_get(config_file, "cluster", "state", CONTROLLER_STATE_FOLDER);
    g_autofree char *store = g_build_filename(config->state_folder, "store", NULL);
    config->store = config_get(config_file, "cluster", "store", g_intern_string(store));
    const char *agent = config_get(config_file, "cluster", "agent-user", CONFIG_AGENT_USER);
    return user_find(agent, &config->agent_uid) ||
           error_input(error, "%s: there is no user '%s' (add it, with the same id on every node)",
                       config_where(config_file, "cluster", "agent-user"), agent);
}

GArray *controller_config_parse_budget(const char *what, const char *text, GError **error)
{
    BudgetStep step = {0, INFINITY};
    if (strchr(text, '='))
        return budget_parse_daily(what, text, error);
    if (g_ascii_strcasecmp(text, "off") != 0 &&
        !quantity_parse(what, text, UNIT_W, &step.power_w, error))
        return NULL;
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof step), step);
}

static gboolean read_profiles(ControllerConfig *config, GError **error)
{
    const char *path = config_get(config->config_file, "budget", "profiles", NULL);
    json_error_t cause;
    g_autoptr(json_t) document = path ? json_load_file(path, 0, &cause) : NULL;
    if (path && !document)
        return error_input(error, "%s: %s (write it with 'joulery fit')",
                           config_where(config->config_file, "budget", "profiles"), cause.text);
    return !path || (config->profiles = profiles_from_json(document, path, error));
}

static gboolean read_budget(ControllerConfig *config, GError **error)
{
    const Config *config_file = config->config_file;
    int resize = 0, objective = 0;
    config->budget = config_get(config_file, "budget", "power", "off");
    config->hold_s = 600;
    config->planner = planner_default(PLANNER_PARM);
    /* Jobs state their restart time, so the simulator's model of moving data is not used. */
    ResizeCost *cost = &config->planner.resize;
    cost->node_bytes = cost->boot_s = cost->boot_per_node_s = 0;
    g_autoptr(GArray) steps = controller_config_parse_budget(
        config_where(config_file, "budget", "power"), config->budget, error);
    if (!steps ||
        !config_get_boolean(config_file, "budget", "advisory", &config->is_advisory, error) ||
        !read_word(config_file, "budget", "resize",
                   (const char *[]){"malleable", "moldable", "none", NULL}, &resize, error) ||
        !read_word(config_file, "budget", "objective", (const char *[]){"response", "paper", NULL},
                   &objective, error) ||
        !config_get_quantity(config_file, "budget", "gate", UNIT_S, &config->hold_s, error) ||
        !config_get_quantity(config_file, "budget", "patience", UNIT_S, &config->planner.patience_s,
                             error) ||
        !config_get_quantity(config_file, "budget", "resize-interval", UNIT_S,
                             &cost->min_interval_s, error) ||
        !config_get_quantity(config_file, "budget", "node-peak", UNIT_W, &config->node_peak_w,
                             error))
        return FALSE;
    config->may_resize = resize == 0;
    config->may_mold = resize <= 1;
    config->planner.objective = objective ? OBJECTIVE_PAPER : OBJECTIVE_RESPONSE;
    if (config->hold_s < 10 * config->address.report_s)
        return error_input(error, "%s: must be at least ten times [cluster] report-interval",
                           config_where(config_file, "budget", "gate"));
    return read_profiles(config, error);
}

static gboolean read_racks(ControllerConfig *config, GError **error)
{
    const Config *config_file = config->config_file;
    config->racks = g_array_new(FALSE, FALSE, sizeof(Rack));
    config->rack_of = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_append_val(config->racks, ((Rack){"the cluster", INFINITY}));
    g_auto(GStrv) names = config_names(config_file, "rack");
    for (char **name = names; *name; name++) {
        g_autofree char *section = g_strconcat("rack ", *name, NULL);
        Rack rack = {g_intern_string(section), INFINITY};
        if (!config_check_keys(config_file, section, (const char *[]){"nodes", "power", NULL},
                               error) ||
            !config_get_quantity(config_file, section, "power", UNIT_W, &rack.limit_w, error) ||
            !read_nodes(config_file, section, "nodes", config->rack_of, (int)config->racks->len,
                        error))
            return FALSE;
        g_array_append_val(config->racks, rack);
    }
    return TRUE;
}

static gboolean read_sleep(ControllerConfig *config, GError **error)
{
    const Config *config_file = config->config_file;
    SleepPolicy *policy = &config->sleep;
    const char *windows = config_get(config_file, "sleep", "windows", NULL);
    double n_warm = 0;
    policy->idle_s = INFINITY;
    config->sleep_w = 10;
    config->wake_retries = 2;
    config->excluded_from_sleep = g_hash_table_new(g_str_hash, g_str_equal);
    config->resume_program = config_get(config_file, "sleep", "resume", NULL);
    gboolean is_read =
        config_get_quantity(config_file, "sleep", "idle-time", UNIT_S, &policy->idle_s, error) &&
        config_get_quantity(config_file, "sleep", "min-cycle", UNIT_S, &policy->min_cycle_s,
                            error) &&
        config_get_quantity(config_file, "sleep", "safe-period", UNIT_S, &policy->safe_s, error) &&
        config_get_quantity(config_file, "sleep", "power", UNIT_W, &config->sleep_w, error) &&
        config_get_boolean(config_file, "sleep", "prefer-cool", &policy->prefers_cool, error) &&
        read_count(config_file, "sleep", "keep-warm", &n_warm, error) &&
        read_count(config_file, "sleep", "wake-retries", &config->wake_retries, error) &&
        read_nodes(config_file, "sleep", "exclude", config->excluded_from_sleep, 1, error) &&
        (!windows || sleep_parse_windows(policy, config_where(config_file, "sleep", "windows"),
                                         windows, error));
    policy->n_warm = (int)n_warm;
    return is_read;
}

static void add_section(json_t *energy_options, const Config *config_file, const char *kind,
                        const char *name)
{
    g_autofree char *section = g_strjoin(" ", kind, name, NULL);
    for (const char *const *key = JOB_KEYS; *key; key++)
        json_object_set_new(energy_options, *key,
                            json_text(config_get(config_file, section, *key, NULL)));
}

json_t *controller_config_defaults(const ControllerConfig *config, const char *partition,
                                   const char *profile)
{
    json_t *energy_options = json_object();
    add_section(energy_options, config->config_file, "jobs", NULL);
    add_section(energy_options, config->config_file, "partition", partition);
    if (profile)
        add_section(energy_options, config->config_file, "profile", profile);
    return energy_options;
}

static gboolean check_defaults(const Config *config_file, const char *kind, const char *name,
                               GError **error)
{
    g_autofree char *section = g_strjoin(" ", kind, name, NULL);
    g_autoptr(json_t) energy_options = json_object();
    add_section(energy_options, config_file, kind, name);
    if (!config_check_keys(config_file, section, JOB_KEYS, error))
        return FALSE;
    if (energy_options_to_settings(energy_options, &(JobSettings){0}, error))
        return TRUE;
    g_prefix_error(error, "joulery.conf: [%s] ", section);
    return FALSE;
}

static gboolean check_keys(const Config *config_file, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        if (!config_check_keys(config_file, SECTIONS[i].section, SECTIONS[i].keys, error))
            return FALSE;
    }
    for (const char *const *kind = (const char *[]){"partition", "profile", NULL}; *kind; kind++) {
        g_auto(GStrv) names = config_names(config_file, *kind);
        for (char **name = names; *name; name++) {
            if (!check_defaults(config_file, *kind, *name, error))
                return FALSE;
        }
    }
    return check_defaults(config_file, "jobs", NULL, error);
}

ControllerConfig *controller_config_load(GError **error)
{
    static ControllerConfig config;
    config = (ControllerConfig){.config_file = config_load("", CONFIG_SITE, error)};
    return config.config_file && check_keys(config.config_file, error) &&
                   read_cluster(&config, error) && read_budget(&config, error) &&
                   read_racks(&config, error) && read_sleep(&config, error)
               ? &config
               : NULL;
}
