#include "portal/languages.h"

#include <glob.h>
#include <string.h>

#include "base/error.h"
#include "base/install.h"

#define SHIPPED_FOLDER "share/joulery/portal"
#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

static const char *const LANGUAGE_KEYS[] = {
    "title",   "file",        "mode",   "needs",   "compile", "run", "options",
    "example", "environment", "prefix", "devices", "offered", NULL};
static const char *const LESSON_KEYS[] = {"title", "language", "example", "offered", NULL};

typedef struct {
    const Config *site, *shipped;
    const char *section;
} LanguageSection;

static const char *get(const LanguageSection *row, const char *key, const char *fallback)
{
    return config_get(row->site, row->section, key,
                      config_get(row->shipped, row->section, key, fallback));
}

static void add_words(json_t *array, const char *text)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \t", -1);
    for (char **word = words; *word; word++) {
        if (**word)
            json_array_append_new(array, json_text(*word));
    }
}

static json_t *words_of(const LanguageSection *row, const char *key)
{
    json_t *words = json_array();
    add_words(words, get(row, key, ""));
    return words;
}

static gboolean exists(const char *pattern)
{
    glob_t found = {0};
    gboolean is_found = glob(pattern, GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return is_found;
}

/* The first of `needs` that is neither a program on the sandbox's path nor a file, or NULL. */
static json_t *find_missing(const LanguageSection *row, const char *path)
{
    g_autoptr(json_t) needs = words_of(row, "needs");
    g_autofree char *folders = g_strdelimit(g_strdup(path), ":", ',');
    for (size_t i = 0; i < json_array_size(needs); i++) {
        const char *need = json_string_value(json_array_get(needs, i));
        g_autofree char *program = g_strdup_printf("{%s}/%s", folders, need);
        if (!exists(*need == '/' ? need : program))
            return json_string(need);
    }
    return NULL;
}

static json_t *recipe_new(const LanguageSection *row)
{
    const char *prefix = get(row, "prefix", NULL);
    g_autofree char *path =
        g_strconcat(prefix ? prefix : "", prefix ? "/bin:" : "", SYSTEM_PATH, NULL);
    json_t *environment =
        json_pack("{so ss ss}", "PATH", json_text(path), "HOME", "/tmp", "LANG", "C.UTF-8");
    g_autoptr(json_t) assignments = words_of(row, "environment");
    for (size_t i = 0; i < json_array_size(assignments); i++) {
        g_auto(GStrv) sides = g_strsplit(json_string_value(json_array_get(assignments, i)), "=", 2);
        json_object_set_new(environment, sides[0], json_string(sides[1]));
    }
    json_t *folders = json_array();
    add_words(folders, config_get(row->shipped, "portal", "folders", ""));
    add_words(folders, config_get(row->site, "portal", "folders", ""));
    json_array_append_new(folders, json_text(prefix));
    return json_pack("{so* so* so so so}", "compile", json_text(get(row, "compile", NULL)), "run",
                     json_text(get(row, "run", NULL)), "environment", environment, "folders",
                     folders, "devices", words_of(row, "devices"));
}

static json_t *read_example(const LanguageSection *row, GError **error)
{
    const char *name = get(row, "example", NULL);
    if (!name)
        return json_string("");
    g_autofree char *shipped = install_path(SHIPPED_FOLDER, name), *text = NULL;
    if (g_file_get_contents(*name == '/' ? name : shipped, &text, NULL, NULL))
        return json_text(text);
    error_input(error, "%s: cannot read %s", config_where(row->site, row->section, "example"),
                name);
    return NULL;
}

static gboolean add_language(Languages *languages, const LanguageSection *row, const char *name,
                             GError **error)
{
    if (!get(row, "run", NULL) || !get(row, "file", NULL))
        return error_input(error, "%s and 'file' must both be set",
                           config_where(row->site, row->section, "run"));
    json_t *example = read_example(row, error);
    if (!example)
        return FALSE;
    json_t *recipe = recipe_new(row);
    json_t *missing =
        find_missing(row, json_get_string(json_object_get(recipe, "environment"), "PATH", ""));
    json_object_set_new(languages->recipes, name, recipe);
    json_object_set_new(
        languages->descriptions, name,
        json_pack("{so so sb so* so so so sb sb so}", "name", json_text(name), "title",
                  json_text(get(row, "title", name)), "available", !missing, "missing", missing,
                  "file", json_text(get(row, "file", "")), "mode", json_text(get(row, "mode", "")),
                  "options", json_text(get(row, "options", "")), "compiles",
                  get(row, "compile", NULL) != NULL, "has_ranks",
                  strstr(get(row, "run", ""), "$RANKS") != NULL, "example", example));
    return TRUE;
}

static gboolean add_lesson(Languages *languages, const LanguageSection *row, const char *name,
                           GError **error)
{
    const char *language = languages_find(languages, get(row, "language", ""));
    json_t *example = language ? read_example(row, error) : NULL;
    if (example)
        json_array_append_new(languages->lessons,
                              json_pack("{so so ss so}", "name", json_text(name), "title",
                                        json_text(get(row, "title", name)), "language", language,
                                        "source", example));
    return !language || example;
}

typedef gboolean (*RowReader)(Languages *languages, const LanguageSection *row, const char *name,
                              GError **error);

static gboolean read_rows(Languages *languages, LanguageSection row, const char *kind,
                          const char *const *keys, RowReader read, GError **error)
{
    g_auto(GStrv) shipped = config_names(row.shipped, kind), own = config_names(row.site, kind);
    g_autoptr(json_t) names = json_texts(shipped);
    for (char **name = own; *name; name++) {
        if (!g_strv_contains((const char *const *)shipped, *name))
            json_array_append_new(names, json_string(*name));
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_autofree char *section = g_strjoin(" ", kind, name, NULL);
        gboolean is_offered = TRUE;
        row.section = section;
        if (!config_check_keys(row.site, section, keys, error) ||
            !config_get_boolean(row.site, section, "offered", &is_offered, error) ||
            (is_offered && !read(languages, &row, name, error)))
            return FALSE;
    }
    return TRUE;
}

Languages *languages_load(const Config *site, GError **error)
{
    g_autofree char *path = install_path(SHIPPED_FOLDER, "languages.conf");
    g_autoptr(Config) shipped = config_load_file(path, error);
    if (!shipped)
        return NULL;
    LanguageSection row = {site, shipped, "language"};
    g_autoptr(Languages) languages = g_new(Languages, 1);
    *languages = (Languages){.descriptions = json_object(),
                             .recipes = json_object(),
                             .lessons = json_array(),
                             .plain = recipe_new(&row)};
    return read_rows(languages, row, "language", LANGUAGE_KEYS, add_language, error) &&
                   read_rows(languages, row, "lesson", LESSON_KEYS, add_lesson, error)
               ? g_steal_pointer(&languages)
               : NULL;
}

void languages_free(Languages *languages)
{
    json_decref(languages->descriptions);
    json_decref(languages->recipes);
    json_decref(languages->lessons);
    json_decref(languages->plain);
    g_free(languages);
}

const char *languages_find(const Languages *languages, const char *text)
{
    const char *name = NULL;
    const json_t *description = NULL;
    json_object_foreach (languages->descriptions, name, description) {
        if (g_ascii_strcasecmp(text, name) == 0 ||
            g_ascii_strcasecmp(text, json_get_string(description, "title", "")) == 0)
            return name;
    }
    return NULL;
}
