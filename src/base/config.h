/* The configuration: /etc/joulery/joulery.conf, then $XDG_CONFIG_HOME/joulery/joulery.conf, whose
 * keys win. $JOULERY_CONFIG names a file that is read in place of both.
 *
 *     [collector wall]              config_names(config, "collector") gives {"wall"}
 *     rate = 2Hz                    config_get(config, "collector wall", "rate", NULL)
 *
 * Keys, and the first word of a section, are case-insensitive, and '_' equals '-'.
 * Ask for them in lower case, with '-'.
 */
#pragma once

#include "base/quantity.h"

#define CONFIG_SITE_FOLDER "/etc/joulery"
#define CONFIG_STATE_FOLDER "/var/lib/joulery"
#define CONFIG_AGENT_USER "joulery"
#define CONFIG_CONTROLLER_USER "slurm"

typedef enum {
    CONFIG_ALL,
    CONFIG_SITE, /* without the user's own file: for daemons */
} ConfigScope;

typedef struct Config Config;

/* The site's file is looked for under `sysroot`, which is "" for the real machine. A missing file
 * counts as empty, unless $JOULERY_CONFIG names it. */
Config *config_load(const char *sysroot, ConfigScope scope, GError **error);

/* One file in the same syntax. */
Config *config_load_file(const char *path, GError **error);

Config *config_new_empty(void);
Config *config_copy(const Config *config);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* The NAME of every section [KIND NAME]. */
GStrv config_names(const Config *config, const char *kind);

/* Every section, as "KIND" or "KIND NAME". */
GStrv config_sections(const Config *config);

/* The keys of a section. */
GStrv config_keys(const Config *config, const char *section);

/* A value as it was written, or the fallback if it is absent or empty. It is never freed. */
const char *config_get(const Config *config, const char *section, const char *key,
                       const char *fallback);

/* These leave `value` alone where the key is absent. */
gboolean config_get_quantity(const Config *config, const char *section, const char *key, Unit unit,
                             double *value, GError **error);
gboolean config_get_boolean(const Config *config, const char *section, const char *key,
                            gboolean *value, GError **error);

/* Fails on a key that is not among `known`, which ends in NULL. */
gboolean config_check_keys(const Config *config, const char *section, const char *const *known,
                           GError **error);

/* "FILE: [SECTION] KEY", to begin an error message with. It is never freed. */
const char *config_where(const Config *config, const char *section, const char *key);
