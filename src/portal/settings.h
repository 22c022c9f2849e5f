/* The [portal] section of the configuration. docs/portal-admin.md lists its keys. */
#pragma once

#include "base/config.h"
#include "base/json.h"

typedef struct {
    Config *config;
    char *data, *jobs_folder; /* absolute paths of folders that exist */
    const char *listen;
    const char *url;          /* the public URL, or NULL */
    const char *user;         /* whom the sandbox runs as, if the server is root */
    const char *proxy_header; /* NULL unless a proxy authenticates users */
    gboolean uses_slurm;
    GStrv slurm_options;
    json_t *limits; /* by the names that the API gives them */
} PortalSettings;

/* `data` and `listen` are the options of those names, or NULL. */
PortalSettings *portal_settings_load(const char *data, const char *listen, GError **error);
void portal_settings_free(PortalSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PortalSettings, portal_settings_free)

double portal_settings_limit(const PortalSettings *settings, const char *name);

/* clang-format off */
#define SETTINGS_OPTION_DATA(path) \
    {"data", 0, 0, G_OPTION_ARG_FILENAME, path, \
     "Where accounts and submissions are kept (default: ~/.local/share/joulery/portal)", "DIR"}
/* clang-format on */
