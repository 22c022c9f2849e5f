/* A request in a file:
 *
 *     [tune]                      any option, and the command
 *     [env NAME] or [param NAME]  values = A, B
 */
#include <string.h>

#include "base/config.h"
#include "base/error.h"
#include "job/tune/request.h"

static gboolean read_options(const Config *config, const GOptionEntry *entries, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
            continue;
        g_ptr_array_add(known, (char *)entry->long_name);
        char **text = entry->arg_data;
        gboolean *flag = entry->arg_data;
        if (entry->arg == G_OPTION_ARG_FILENAME && !*text)
            *text = g_strdup(config_get(config, "tune", entry->long_name, NULL));
        if (entry->arg == G_OPTION_ARG_NONE && !*flag &&
            !config_get_boolean(config, "tune", entry->long_name, flag, error))
            return FALSE;
    }
    g_ptr_array_add(known, "command");
    g_ptr_array_add(known, NULL);
    return config_check_keys(config, "tune", (const char *const *)known->pdata, error);
}

/* Appends a section's list as its option would have it, unless an option has that name. */
static gboolean read_list(const Config *config, const char *section, GStrv *lists, GError **error)
{
    g_autofree char *start = g_strconcat(strchr(section, ' ') + 1, "=", NULL);
    guint n = 0;
    for (; *lists && (*lists)[n]; n++) {
        if (g_str_has_prefix((*lists)[n], start))
            return TRUE;
    }
    if (!config_check_keys(config, section, (const char *const[]){"values", NULL}, error))
        return FALSE;
    g_auto(GStrv) items = g_regex_split_simple(
        "\\s*(?<!\\\\),\\s*", config_get(config, section, "values", ""), G_REGEX_RAW, 0);
    g_autofree char *values = g_strjoinv(",", items);
    *lists = g_renew(char *, *lists, n + 2);
    (*lists)[n] = g_strconcat(start, values, NULL);
    (*lists)[n + 1] = NULL;
    return TRUE;
}

static gboolean read_command(const Config *config, GStrv *command, GError **error)
{
    const char *line = config_get(config, "tune", "command", NULL);
    if (!line || **command)
        return TRUE;
    g_clear_pointer(command, g_strfreev);
    return g_shell_parse_argv(line, NULL, command, NULL) ||
           error_input(error, "%s has a quote that is not closed",
                       config_where(config, "tune", "command"));
}

gboolean tune_request_read_file(TuneRequest *request, const GOptionEntry *entries, GStrv *command,
                                GError **error)
{
    g_autoptr(Config) config = config_load_file(request->file, error);
    if (!config || !read_options(config, entries, error) || !read_command(config, command, error))
        return FALSE;
    g_auto(GStrv) sections = config_sections(config);
    for (char **section = sections; *section; section++) {
        GStrv *lists = g_str_has_prefix(*section, "env ")     ? &request->env
                       : g_str_has_prefix(*section, "param ") ? &request->params
                                                              : NULL;
        if (!lists && strcmp(*section, "tune") != 0)
            return error_input(error, "%s: [%s] is not [tune], [env NAME] or [param NAME]",
                               request->file, *section);
        if (lists && !read_list(config, *section, lists, error))
            return FALSE;
    }
    return TRUE;
}
