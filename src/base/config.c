#include "base/config.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"

#define FILE_NAME "joulery.conf"
#define LIMIT_MIB 1

struct Config {
    GKeyFile *values;
    GKeyFile *origins; /* the file that each value came from */
};

Config *config_new_empty(void)
{
    Config *config = g_new(Config, 1);
    *config = (Config){g_key_file_new(), g_key_file_new()};
    return config;
}

Config *config_copy(const Config *config)
{
    Config *copy = g_new(Config, 1);
    *copy = (Config){g_key_file_ref(config->values), g_key_file_ref(config->origins)};
    return copy;
}

void config_free(Config *config)
{
    g_key_file_unref(config->values);
    g_key_file_unref(config->origins);
    g_free(config);
}

static char *plain_word(const char *word, gssize length)
{
    return g_strdelimit(g_ascii_strdown(word, length), "_", '-');
}

static char *plain_section(const char *written)
{
    g_autofree char *section = g_strstrip(g_strdup(written));
    size_t length = strcspn(section, " \t");
    g_autofree char *kind = plain_word(section, (gssize)length);
    const char *name = g_strchug(section + length);
    return *name ? g_strjoin(" ", kind, name, NULL) : g_steal_pointer(&kind);
}

static void merge(Config *config, GKeyFile *file, const char *path)
{
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        g_autofree char *section = plain_section(*group);
        g_auto(GStrv) keys = g_key_file_get_keys(file, *group, NULL, NULL);
        for (char **written = keys; *written; written++) {
            g_autofree char *key = plain_word(*written, -1);
            g_autofree char *value = g_key_file_get_value(file, *group, *written, NULL);
            g_key_file_set_value(config->values, section, key, g_strstrip(value));
            g_key_file_set_value(config->origins, section, key, path);
        }
    }
}

/* Rewrites the lines into GKeyFile's syntax. Returns the number of the first bad line, or 0. */
static guint tidy_lines(GStrv lines)
{
    gboolean has_section = FALSE;
    for (guint i = 0; lines[i]; i++) {
        char *line = g_strstrip(lines[i]);
        if (*line == ';') /* a comment in other INI files */
            *line = '#';
        gboolean is_section = *line == '[' && g_str_has_suffix(line, "]");
        has_section |= is_section;
        if (*line && *line != '#' && !is_section && !(has_section && strchr(line + 1, '=')))
            return i + 1;
    }
    return 0;
}

static gboolean add_file(Config *config, const char *path, gboolean must_exist, GError **error)
{
    if (!must_exist && !g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autofree char *text = file_read_text(path, LIMIT_MIB, error);
    if (!text)
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(text, strchr(text, '\n') ? "\n" : "\r", -1);
    guint bad = tidy_lines(lines);
    g_autofree char *tidy = g_strjoinv("\n", lines);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (bad || !g_key_file_load_from_data(file, tidy, strlen(tidy), G_KEY_FILE_NONE, NULL)) {
        g_autofree char *where = bad ? g_strdup_printf("%s, line %u", path, bad) : g_strdup(path);
        return error_input(error,
                           "%s: every line must be '[section]', 'key = value' under one, or "
                           "a '# comment'",
                           where);
    }
    merge(config, file, path);
    return TRUE;
}

Config *config_load_file(const char *path, GError **error)
{
    g_autoptr(Config) config = config_new_empty();
    return add_file(config, path, TRUE, error) ? g_steal_pointer(&config) : NULL;
}

Config *config_load(const char *sysroot, ConfigScope scope, GError **error)
{
    const char *only = g_getenv("JOULERY_CONFIG");
    if (only && *only)
        return config_load_file(only, error);

    g_autoptr(Config) config = config_new_empty();
    g_autofree char *site = g_strconcat(sysroot, CONFIG_SITE_FOLDER "/" FILE_NAME, NULL);
    if (!add_file(config, site, FALSE, error))
        return NULL;
    if (scope == CONFIG_SITE)
        return g_steal_pointer(&config);
    g_autofree char *own = g_build_filename(g_get_user_config_dir(), "joulery", FILE_NAME, NULL);
    return add_file(config, own, FALSE, error) ? g_steal_pointer(&config) : NULL;
}

GStrv config_sections(const Config *config)
{
    return g_key_file_get_groups(config->values, NULL);
}

GStrv config_names(const Config *config, const char *kind)
{
    GPtrArray *names = g_ptr_array_new();
    g_auto(GStrv) sections = config_sections(config);
    for (char **section = sections; *section; section++) {
        if (g_str_has_prefix(*section, kind) && (*section)[strlen(kind)] == ' ')
            g_ptr_array_add(names, g_strdup(*section + strlen(kind) + 1));
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

GStrv config_keys(const Config *config, const char *section)
{
    if (!g_key_file_has_group(config->values, section))
        return g_new0(char *, 1);
    return g_key_file_get_keys(config->values, section, NULL, NULL);
}

const char *config_get(const Config *config, const char *section, const char *key,
                       const char *fallback)
{
    if (!g_key_file_has_group(config->values, section))
        return fallback;
    g_autofree char *value = g_key_file_get_value(config->values, section, key, NULL);
    return value && *value ? g_intern_string(value) : fallback;
}

const char *config_where(const Config *config, const char *section, const char *key)
{
    g_auto(GStrv) keys = config_keys(config, section);
    const char *present = g_strv_contains((const char *const *)keys, key) ? key : keys[0];
    g_autofree char *path =
        present ? g_key_file_get_value(config->origins, section, present, NULL) : NULL;
    g_autofree char *where = g_strdup_printf("%s: [%s] %s", path ? path : FILE_NAME, section, key);
    return g_intern_string(where);
}

gboolean config_get_quantity(const Config *config, const char *section, const char *key, Unit unit,
                             double *value, GError **error)
{
    const char *text = config_get(config, section, key, NULL);
    return !text || quantity_parse(config_where(config, section, key), text, unit, value, error);
}

gboolean config_get_boolean(const Config *config, const char *section, const char *key,
                            gboolean *value, GError **error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    const char *text = config_get(config, section, key, NULL);
    for (guint i = 0; text && i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0) {
            *value = i % 2 == 1;
            return TRUE;
        }
    }
    return !text || error_input(error, "%s must be yes or no, not '%s'",
                                config_where(config, section, key), text);
}

gboolean config_check_keys(const Config *config, const char *section, const char *const *known,
                           GError **error)
{
    g_auto(GStrv) keys = config_keys(config, section);
    for (char **key = keys; *key; key++) {
        if (!g_strv_contains(known, *key)) {
            g_autofree char *list = g_strjoinv(", ", (GStrv)known);
            return error_input(error, "%s is not a setting; there are %s",
                               config_where(config, section, *key), list);
        }
    }
    return TRUE;
}
