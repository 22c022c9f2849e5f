#include "cluster/charter.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/users.h"
#include "job/wishes.h"
#include "model/pass_json.h"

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

/* Gives the index of the key's value among some words, of which the first is the default. */
static gboolean read_word(const Config *config, const char *section, const char *key,
                          const char *const *words, int *index, GError **error)
{
    const char *text = config_get(config, section, key, words[0]);
    for (*index = 0; words[*index]; ++*index) {
        if (g_ascii_strcasecmp(text, words[*index]) == 0)
            return TRUE;
    }
    g_autofree char *list = g_strjoinv(", ", (GStrv)words);
    return error_input(error, "%s: '%s' is not one of %s", config_where(config, section, key), text,
                       list);
}

static gboolean read_count(const Config *config, const char *section, const char *key,
                           double *count, GError **error)
{
    const char *text = config_get(config, section, key, NULL);
    guint64 number = (guint64)*count;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, HOSTLIST_MAX, &number, NULL))
        return error_input(error, "%s: '%s' is not a count", config_where(config, section, key),
                           text);
    *count = (double)number;
    return TRUE;
}

static gboolean read_nodes(const Config *config, const char *section, const char *key,
                           GHashTable *table, int value, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(config_get(config, section, key, ""), error);
    if (!names)
        g_prefix_error(error, "%s: ", config_where(config, section, key));
    for (char **name = names; name && *name; name++) {
        int before = GPOINTER_TO_INT(g_hash_table_lookup(table, *name));
        if (before && before != value)
            return error_input(error, "%s: %s is in another rack too",
                               config_where(config, section, key), *name);
        g_hash_table_insert(table, g_strdup(*name), GINT_TO_POINTER(value));
    }
    return names != NULL;
}

static gboolean read_cluster(Charter *charter, GError **error)
{
    const Config *config = charter->config;
    int scheduler = 0;
    if (!cluster_address_read(&charter->address, config, error) ||
        !read_word(config, "cluster", "scheduler", (const char *[]){"slurm", "other", NULL},
                   &scheduler, error))
        return FALSE;
    charter->has_slurm = scheduler == 0;
    const char *listen = config_get(config, "cluster", "listen", NULL);
    cluster_address_split(listen ? listen : config_get(config, "cluster", "controller", ""),
                          &charter->listen_host, &charter->listen_port);
    if (!listen || !strchr(listen, ':'))
        charter->listen_port = charter->address.port;
    charter->administrators = config_get(config, "cluster", "administrators", "");
    charter->state_folder = config_get(config, "cluster", "state", CHARTER_STATE_FOLDER);
    g_autofree char *store = g_build_filename(charter->state_folder, "store", NULL);
    charter->store = config_get(config, "cluster", "store", g_intern_string(store));
    const char *agent = config_get(config, "cluster", "agent-user", CONFIG_AGENT_USER);
    return user_find(agent, &charter->agent_uid) ||
           error_input(error, "%s: there is no user '%s' (add it, with the same id on every node)",
                       config_where(config, "cluster", "agent-user"), agent);
}

GArray *charter_parse_budget(const char *what, const char *text, GError **error)
{
    BudgetStep step = {0, INFINITY};
    if (strchr(text, '='))
        return budget_parse_daily(what, text, error);
    if (g_ascii_strcasecmp(text, "off") != 0 &&
        !quantity_parse(what, text, UNIT_W, &step.power_w, error))
        return NULL;
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof step), step);
}

static gboolean read_profiles(Charter *charter, GError **error)
{
    const char *path = config_get(charter->config, "budget", "profiles", NULL);
    json_error_t cause;
    g_autoptr(json_t) document = path ? json_load_file(path, 0, &cause) : NULL;
    if (path && !document)
        return error_input(error, "%s: %s (write it with 'joulery fit')",
                           config_where(charter->config, "budget", "profiles"), cause.text);
    return !path || (charter->profiles = profiles_from_json(document, path, error));
}

static gboolean read_budget(Charter *charter, GError **error)
{
    const Config *config = charter->config;
    int resize = 0, objective = 0;
    charter->budget = config_get(config, "budget", "power", "off");
    charter->gate_s = 600;
    charter->planner = planner_default(PLANNER_PARM);
    /* A job's own word on what a restart takes stands in for the model of moving its data. */
    ResizeCost *cost = &charter->planner.resize;
    cost->node_bytes = cost->boot_s = cost->boot_per_node_s = 0;
    g_autoptr(GArray) steps =
        charter_parse_budget(config_where(config, "budget", "power"), charter->budget, error);
    if (!steps || !config_get_boolean(config, "budget", "advisory", &charter->is_advisory, error) ||
        !read_word(config, "budget", "resize",
                   (const char *[]){"malleable", "moldable", "none", NULL}, &resize, error) ||
        !read_word(config, "budget", "objective", (const char *[]){"response", "paper", NULL},
                   &objective, error) ||
        !config_get_quantity(config, "budget", "gate", UNIT_S, &charter->gate_s, error) ||
        !config_get_quantity(config, "budget", "patience", UNIT_S, &charter->planner.patience_s,
                             error) ||
        !config_get_quantity(config, "budget", "resize-interval", UNIT_S, &cost->min_interval_s,
                             error) ||
        !config_get_quantity(config, "budget", "node-peak", UNIT_W, &charter->node_peak_w, error))
        return FALSE;
    charter->may_resize = resize == 0;
    charter->may_mold = resize <= 1;
    charter->planner.objective = objective ? OBJECTIVE_PAPER : OBJECTIVE_RESPONSE;
    if (charter->gate_s < 10 * charter->address.report_s)
        return error_input(error, "%s: must be at least ten times [cluster] report-interval",
                           config_where(config, "budget", "gate"));
    return read_profiles(charter, error);
}

static gboolean read_racks(Charter *charter, GError **error)
{
    const Config *config = charter->config;
    charter->racks = g_array_new(FALSE, FALSE, sizeof(Rack));
    charter->rack_of = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_append_val(charter->racks, ((Rack){"the cluster", INFINITY}));
    g_auto(GStrv) names = config_names(config, "rack");
    for (char **name = names; *name; name++) {
        g_autofree char *section = g_strconcat("rack ", *name, NULL);
        Rack rack = {g_intern_string(section), INFINITY};
        if (!config_check_keys(config, section, (const char *[]){"nodes", "power", NULL}, error) ||
            !config_get_quantity(config, section, "power", UNIT_W, &rack.limit_w, error) ||
            !read_nodes(config, section, "nodes", charter->rack_of, (int)charter->racks->len,
                        error))
            return FALSE;
        g_array_append_val(charter->racks, rack);
    }
    return TRUE;
}

static gboolean read_sleep(Charter *charter, GError **error)
{
    const Config *config = charter->config;
    SleepPolicy *policy = &charter->sleep;
    const char *windows = config_get(config, "sleep", "windows", NULL);
    double n_warm = 0;
    policy->idle_s = INFINITY;
    charter->sleep_w = 10;
    charter->wake_retries = 2;
    charter->sleepless = g_hash_table_new(g_str_hash, g_str_equal);
    charter->resume_program = config_get(config, "sleep", "resume", NULL);
    gboolean is_read =
        config_get_quantity(config, "sleep", "idle-time", UNIT_S, &policy->idle_s, error) &&
        config_get_quantity(config, "sleep", "min-cycle", UNIT_S, &policy->min_cycle_s, error) &&
        config_get_quantity(config, "sleep", "safe-period", UNIT_S, &policy->safe_s, error) &&
        config_get_quantity(config, "sleep", "power", UNIT_W, &charter->sleep_w, error) &&
        config_get_boolean(config, "sleep", "prefer-cool", &policy->prefers_cool, error) &&
        read_count(config, "sleep", "keep-warm", &n_warm, error) &&
        read_count(config, "sleep", "wake-retries", &charter->wake_retries, error) &&
        read_nodes(config, "sleep", "exclude", charter->sleepless, 1, error) &&
        (!windows ||
         sleep_parse_windows(policy, config_where(config, "sleep", "windows"), windows, error));
    policy->n_warm = (int)n_warm;
    return is_read;
}

static void add_section(json_t *wishes, const Config *config, const char *kind, const char *name)
{
    g_autofree char *section = g_strjoin(" ", kind, name, NULL);
    for (const char *const *key = JOB_KEYS; *key; key++)
        json_object_set_new(wishes, *key, json_text(config_get(config, section, *key, NULL)));
}

json_t *charter_defaults(const Charter *charter, const char *partition, const char *profile)
{
    json_t *wishes = json_object();
    add_section(wishes, charter->config, "jobs", NULL);
    add_section(wishes, charter->config, "partition", partition);
    if (profile)
        add_section(wishes, charter->config, "profile", profile);
    return wishes;
}

static gboolean check_defaults(const Config *config, const char *kind, const char *name,
                               GError **error)
{
    g_autofree char *section = g_strjoin(" ", kind, name, NULL);
    g_autoptr(json_t) wishes = json_object();
    add_section(wishes, config, kind, name);
    if (!config_check_keys(config, section, JOB_KEYS, error))
        return FALSE;
    if (wishes_to_steering(wishes, &(Steering){0}, error))
        return TRUE;
    g_prefix_error(error, "joulery.conf: [%s] ", section);
    return FALSE;
}

static gboolean check_keys(const Config *config, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        if (!config_check_keys(config, SECTIONS[i].section, SECTIONS[i].keys, error))
            return FALSE;
    }
    for (const char *const *kind = (const char *[]){"partition", "profile", NULL}; *kind; kind++) {
        g_auto(GStrv) names = config_names(config, *kind);
        for (char **name = names; *name; name++) {
            if (!check_defaults(config, *kind, *name, error))
                return FALSE;
        }
    }
    return check_defaults(config, "jobs", NULL, error);
}

Charter *charter_load(GError **error)
{
    static Charter charter;
    charter = (Charter){config_load("", CONFIG_SITE, error)};
    return charter.config && check_keys(charter.config, error) && read_cluster(&charter, error) &&
                   read_budget(&charter, error) && read_racks(&charter, error) &&
                   read_sleep(&charter, error)
               ? &charter
               : NULL;
}
