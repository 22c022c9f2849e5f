/* The [portal] section of the configuration. docs/portal-admin.md lists its keys. */
#pragma once

#include "base/config.h"
#include "base/json.h"

typedef struct {
    Config *config;
    char *data, *jobs_folder; /* absolute, and they exist */
    const char *listen;
    const char *url; /* as users reach it, or NULL */
    const char *user;
    const char *proxy_header; /* NULL unless a proxy says who is asking */
    gboolean uses_slurm;
    GStrv slurm_options;
    json_t *limits; /* by the names that the API gives them */
} PortalSettings;

/* `data` and `listen` are the options of those names, or NULL. */
PortalSettings *settings_load(const char *data, const char *listen, GError **error);
void settings_free(PortalSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PortalSettings, settings_free)

double settings_limit(const PortalSettings *settings, const char *name);

/* clang-format off */
#define SETTINGS_OPTION_DATA(path) \
    {"data", 0, 0, G_OPTION_ARG_FILENAME, path, \
     "Where accounts and submissions are kept (default: ~/.local/share/joulery/portal)", "DIR"}
/* clang-format on */
