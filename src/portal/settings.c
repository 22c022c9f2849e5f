#include "portal/settings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

#define SECTION "portal"
#define MAX_COUNTED 1000000
#define COUNT (-1)

static const struct {
    const char *key, *name;
    int unit;
    double fallback;
} LIMITS[] = {
    {"time", "time_s", UNIT_S, 60},
    {"compile-time", "compile_s", UNIT_S, 60},
    {"memory", "memory_bytes", UNIT_BYTE, 2e9},
    {"disk", "disk_bytes", UNIT_BYTE, 256e6},
    {"output", "output_bytes", UNIT_BYTE, 256e3},
    {"request", "request_bytes", UNIT_BYTE, 1e6},
    {"processes", "processes", COUNT, 512},
    {"threads", "threads", COUNT, 256},
    {"ranks", "ranks", COUNT, 64},
    {"repeats", "repeats", COUNT, 10},
    {"queued", "queued", COUNT, 5},
    {"per-minute", "per_minute", COUNT, 20},
    {"requests", "requests_per_s", COUNT, 100},
    {"kept", "kept", COUNT, 1000},
    {"slurm-jobs", "slurm_jobs", COUNT, 4},
};

static const char *const OTHER_KEYS[] = {"data",  "jobs-folder",   "listen",       "url",    "user",
                                         "queue", "slurm-options", "proxy-header", "folders"};

static const char *get(const PortalSettings *settings, const char *key, const char *fallback)
{
    return config_get(settings->config, SECTION, key, fallback);
}

static gboolean check_keys(const Config *config, GError **error)
{
    const char *known[G_N_ELEMENTS(OTHER_KEYS) + G_N_ELEMENTS(LIMITS) + 1] = {NULL};
    memcpy(known, OTHER_KEYS, sizeof OTHER_KEYS);
    for (size_t i = 0; i < G_N_ELEMENTS(LIMITS); i++)
        known[G_N_ELEMENTS(OTHER_KEYS) + i] = LIMITS[i].key;
    return config_check_keys(config, SECTION, known, error);
}

static gboolean read_limits(PortalSettings *settings, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(LIMITS); i++) {
        const char *key = LIMITS[i].key, *text = get(settings, key, NULL);
        const char *where = config_where(settings->config, SECTION, key);
        double value = LIMITS[i].fallback;
        gint64 count = (gint64)value;
        if (LIMITS[i].unit == COUNT) {
            if (text && !g_ascii_string_to_signed(text, 10, 1, MAX_COUNTED, &count, NULL))
                return error_input(error, "%s must be a whole number from 1, not '%s'", where,
                                   text);
        } else if (text && !quantity_parse(where, text, LIMITS[i].unit, &value, error)) {
            return FALSE;
        } else if (value <= 0) {
            return error_input(error, "%s must be more than 0", where);
        }
        json_object_set_new(settings->limits, LIMITS[i].name,
                            LIMITS[i].unit == COUNT ? json_integer(count) : json_real(value));
    }
    return TRUE;
}

static gboolean read_queue(PortalSettings *settings, GError **error)
{
    const char *queue = get(settings, "queue", "local");
    const char *options = get(settings, "slurm-options", NULL);
    settings->uses_slurm = g_ascii_strcasecmp(queue, "slurm") == 0;
    if (!settings->uses_slurm && g_ascii_strcasecmp(queue, "local") != 0)
        return error_input(error, "%s must be local or slurm, not '%s'",
                           config_where(settings->config, SECTION, "queue"), queue);
    return !options || g_shell_parse_argv(options, NULL, &settings->slurm_options, NULL) ||
           error_input(error, "%s has an open quote",
                       config_where(settings->config, SECTION, "slurm-options"));
}

static char *make_folder(const char *path, GError **error)
{
    char *real = g_mkdir_with_parents(path, S_IRWXU) == 0 ? realpath(path, NULL) : NULL;
    if (!real)
        error_system(error, "cannot make %s", path);
    return real;
}

PortalSettings *portal_settings_load(const char *data, const char *listen, GError **error)
{
    g_autoptr(PortalSettings) settings = g_new0(PortalSettings, 1);
    settings->limits = json_object();
    if (!(settings->config = config_load("", CONFIG_ALL, error)) ||
        !check_keys(settings->config, error) || !read_limits(settings, error) ||
        !read_queue(settings, error))
        return NULL;
    settings->listen = listen ? listen : get(settings, "listen", "127.0.0.1:8790");
    settings->url = get(settings, "url", NULL);
    settings->user = get(settings, "user", "nobody");
    settings->proxy_header = get(settings, "proxy-header", NULL);
    if (settings->url && !g_regex_match_simple("^https?://[^/]", settings->url, 0, 0)) {
        error_input(error, "%s must begin with https:// or http://",
                    config_where(settings->config, SECTION, "url"));
        return NULL;
    }

    umask(S_IRWXG | S_IRWXO);
    g_autofree char *own = g_build_filename(g_get_user_data_dir(), "joulery", "portal", NULL);
    if (!(settings->data = make_folder(data ? data : get(settings, "data", own), error)))
        return NULL;
    g_autofree char *jobs = g_build_filename(settings->data, "jobs", NULL);
    settings->jobs_folder = make_folder(get(settings, "jobs-folder", jobs), error);
    return settings->jobs_folder ? g_steal_pointer(&settings) : NULL;
}

void portal_settings_free(PortalSettings *settings)
{
    g_clear_pointer(&settings->config, config_free);
    free(settings->data);
    free(settings->jobs_folder);
    g_strfreev(settings->slurm_options);
    json_decref(settings->limits);
    g_free(settings);
}

double portal_settings_limit(const PortalSettings *settings, const char *name)
{
    return json_get_number(settings->limits, name);
}
