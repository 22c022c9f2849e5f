#include "description.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static GKeyFile *sections; /* expanded and merged; building takes from it */

void section_refuse(const Section *section, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_printerr("emulator: [%s]: %s\n", section->name, g_strdup_vprintf(format, args));
    va_end(args);
    exit(2);
}

gboolean parse_number(const char *text, double *value)
{
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return end > text && !*end && isfinite(*value) && *value >= 0;
}

static gboolean append_index(const GMatchInfo *match, GString *out, gpointer data)
{
    int index = GPOINTER_TO_INT(data);
    g_autofree char *form = g_match_info_fetch(match, 1);
    if (form[1]) {
        int divisor = (int)strtol(form + 2, NULL, 10);
        index = form[1] == '/' ? index / divisor : index % divisor;
    }
    g_string_append_printf(out, form[0] == 'x' ? "%x" : "%d", index);
    return FALSE;
}

static char *expand(const char *text, int index)
{
    static GRegex *placeholder;
    if (!placeholder)
        placeholder = g_regex_new("\\{([nx]([/%][1-9][0-9]*)?)\\}", 0, 0, NULL);
    return g_regex_replace_eval(placeholder, text, -1, 0, 0, append_index, GINT_TO_POINTER(index),
                                NULL);
}

static void merge_section(GKeyFile *file, const char *group)
{
    int count = 1;
    if (g_key_file_has_key(file, group, "count", NULL))
        count = g_key_file_get_integer(file, group, "count", NULL);
    if (count < 1)
        section_refuse(&(Section){group}, "count must be a positive whole number");
    g_key_file_remove_key(file, group, "count", NULL);

    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    for (int index = 0; index < count; index++) {
        g_autofree char *name = expand(group, index);
        g_key_file_set_value(sections, name, "present", "true");
        for (char **key = keys; *key; key++) {
            g_autofree char *pattern = g_key_file_get_value(file, group, *key, NULL);
            g_autofree char *value = expand(pattern, index);
            g_key_file_set_value(sections, name, *key, g_strstrip(value));
        }
    }
}

void description_add(const char *path)
{
    if (!sections)
        sections = g_key_file_new();
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) error = NULL;
    if (!g_key_file_load_from_file(file, path, 0, &error)) {
        g_printerr("emulator: %s: %s\n", path, error->message);
        exit(2);
    }

    g_autofree char *extends = g_key_file_get_value(file, "machine", "extends", NULL);
    g_auto(GStrv) bases = g_strsplit(extends ? extends : "", " ", -1);
    g_autofree char *folder = g_path_get_dirname(path);
    for (char **base = bases; *base; base++) {
        g_autofree char *base_path = g_strdup_printf("%s/%s.ini", folder, *base);
        description_add(base_path);
    }
    g_key_file_remove_key(file, "machine", "extends", NULL);

    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++)
        merge_section(file, *group);
}

void description_build(const char *kind, void (*build)(const Section *section))
{
    size_t length = strlen(kind);
    g_auto(GStrv) groups = g_key_file_get_groups(sections, NULL);
    for (char **group = groups; *group; group++) {
        const char *name = g_intern_string(*group);
        if (strcspn(name, " ") != length || !g_str_has_prefix(name, kind))
            continue;
        Section section = {name, name + length + (name[length] == ' ')};
        if (section_flag(&section, "present", TRUE)) {
            build(&section);
            g_auto(GStrv) unused = g_key_file_get_keys(sections, name, NULL, NULL);
            if (*unused)
                section_refuse(&section, "unknown key '%s'", *unused);
        }
        g_key_file_remove_group(sections, name, NULL);
    }
}

void description_finish(void)
{
    g_auto(GStrv) groups = g_key_file_get_groups(sections, NULL);
    if (*groups)
        section_refuse(&(Section){*groups}, "unknown kind of section");
}

const char *section_text(const Section *section, const char *key, const char *fallback)
{
    g_autofree char *text = g_key_file_get_string(sections, section->name, key, NULL);
    g_key_file_remove_key(sections, section->name, key, NULL);
    return text ? g_intern_string(text) : fallback;
}

const char *section_required(const Section *section, const char *key)
{
    const char *text = section_text(section, key, NULL);
    if (!text)
        section_refuse(section, "'%s' is missing", key);
    return text;
}

double section_number(const Section *section, const char *key, double fallback)
{
    const char *text = section_text(section, key, NULL);
    double value = fallback;
    if (text && !parse_number(text, &value))
        section_refuse(section, "%s = %s is not a number", key, text);
    return value;
}

gboolean section_flag(const Section *section, const char *key, gboolean fallback)
{
    const char *text = section_text(section, key, fallback ? "true" : "false");
    if (!g_str_equal(text, "true") && !g_str_equal(text, "false"))
        section_refuse(section, "%s must be true or false", key);
    return g_str_equal(text, "true");
}

GStrv section_words(const Section *section, const char *key)
{
    const char *text = section_text(section, key, "");
    return *text ? g_regex_split_simple("\\s+", text, 0, 0) : g_new0(char *, 1);
}
