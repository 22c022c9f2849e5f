#include "portal/program.h"

#include <string.h>

#include "portal/http_error.h"
#include "portal/runner/job_folder.h"

#define MAX_FILES 32
#define MAX_TITLE 80
#define MAX_WORDS_BYTES 4096
#define DEFAULT_RANKS 2

/* A file's name cannot be a path or look like an option, so it is safe to pass to any tool. */
#define FILE_NAME_PATTERN "^\\w[\\w.+-]{0,63}\\z"

static const char *const MEMBERS[] = {"language", "source",    "files",        "title",
                                      "options",  "arguments", "input",        "threads",
                                      "ranks",    "repeats",   "compile_only", NULL};

static gboolean check_members(json_t *body, GError **error)
{
    for (void *at = json_object_iter(body); at; at = json_object_iter_next(body, at)) {
        if (!g_strv_contains(MEMBERS, json_object_iter_key(at))) {
            g_autofree char *list = g_strjoinv(", ", (GStrv)MEMBERS);
            return error_input(error, "a program has no '%s'; it has %s", json_object_iter_key(at),
                               list);
        }
    }
    return TRUE;
}

static json_t *given(const json_t *body, const char *key)
{
    json_t *value = json_object_get(body, key);
    return json_is_null(value) ? NULL : value;
}

static gboolean take_text(json_t *program, const json_t *body, const char *key,
                          const char *fallback, GError **error)
{
    json_object_set_new(program, key, json_string(json_get_string(body, key, fallback)));
    return !given(body, key) || json_is_string(given(body, key)) ||
           error_input(error, "'%s' must be text", key);
}

/* Split as a shell would, but with nothing expanded: '#' too is an ordinary character. */
static GStrv split_words(const char *text)
{
    static const char stand_in[] = "\x01";
    g_autofree char *copy = g_strdelimit(g_strstrip(g_strdup(text)), "#", *stand_in);
    GStrv words = *copy ? NULL : g_new0(char *, 1);
    if (*copy && !strstr(text, stand_in))
        g_shell_parse_argv(copy, NULL, &words, NULL);
    for (char **word = words; word && *word; word++)
        g_strdelimit(*word, stand_in, '#');
    return words;
}

static gboolean take_words(json_t *program, const json_t *body, const char *key,
                           const char *fallback, GError **error)
{
    if (!take_text(program, body, key, fallback, error))
        return FALSE;
    const char *text = json_get_string(program, key, "");
    if (strlen(text) > MAX_WORDS_BYTES)
        return error_input(error, "the %s are longer than %d bytes", key, MAX_WORDS_BYTES);
    g_auto(GStrv) words = split_words(text);
    return words || error_input(error, "the %s have a quote that is never closed", key);
}

static gboolean take_count(json_t *program, const json_t *body, const char *key,
                           const PortalSettings *settings, GError **error)
{
    json_int_t count = json_integer_value(given(body, key));
    json_int_t most = (json_int_t)portal_settings_limit(settings, key);
    json_object_set(program, key, given(body, key));
    return !given(body, key) || (count >= 1 && count <= most) ||
           error_input(error, "'%s' must be a whole number from 1 to %lld", key, most);
}

static gboolean take_title(json_t *program, const json_t *body, const json_t *description,
                           GError **error)
{
    if (!take_text(program, body, "title", "", error))
        return FALSE;
    g_autofree char *title = g_strstrip(g_strdup(json_get_string(program, "title", "")));
    json_object_set_new(program, "title",
                        json_string(*title ? title : json_get_string(description, "title", "")));
    return g_utf8_strlen(title, -1) <= MAX_TITLE ||
           error_input(error, "the title is longer than %d characters", MAX_TITLE);
}

static gboolean take_files(json_t *program, const json_t *body, const json_t *description,
                           GError **error)
{
    json_t *source = given(body, "source");
    g_autoptr(json_t) files =
        source
            ? json_pack("[{sO sO}]", "name", json_object_get(description, "file"), "text", source)
            : json_incref(given(body, "files"));
    if ((source && given(body, "files")) || json_array_size(files) == 0)
        return error_input(error, "give either 'source' as text, or 'files' as an array");
    if (json_array_size(files) > MAX_FILES)
        return error_input(error, "a program has at most %d files", MAX_FILES);

    g_autoptr(json_t) seen = json_object();
    json_object_set_new(program, "files", json_array());
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = json_get_string(json_array_get(files, i), "name", "");
        json_t *text = json_object_get(json_array_get(files, i), "text");
        if (!g_regex_match_simple(FILE_NAME_PATTERN, name, G_REGEX_RAW, 0))
            return error_input(error,
                               "'%s' cannot name a file: use up to 64 of a-z, A-Z, 0-9 and _ . + "
                               "-, beginning with a letter or digit",
                               name);
        if (!json_is_string(text))
            return error_input(error, "the source of %s must be text", name);
        if (json_object_get(seen, name))
            return error_input(error, "two files are named %s", name);
        json_object_set_new(seen, name, json_true());
        json_array_append_new(json_object_get(program, "files"),
                              json_pack("{ss sO}", "name", name, "text", text));
    }
    return TRUE;
}

json_t *program_parse(json_t *body, const Languages *languages, const PortalSettings *settings,
                      GError **error)
{
    const char *asked = json_get_string(body, "language", ""),
               *name = languages_find(languages, asked);
    if (!name) {
        error_input(error, "there is no language '%s' (see /api/languages)", asked);
        return NULL;
    }
    const json_t *description = json_object_get(languages->descriptions, name);
    g_autoptr(json_t) program = json_pack("{ss}", "language", name);
    if (json_is_true(json_object_get(body, "compile_only")))
        json_object_set_new(program, "compile_only", json_true());
    gboolean is_valid =
        check_members(body, error) && take_title(program, body, description, error) &&
        take_files(program, body, description, error) &&
        take_words(program, body, "options", json_get_string(description, "options", ""), error) &&
        take_words(program, body, "arguments", "", error) &&
        take_text(program, body, "input", "", error) &&
        take_count(program, body, "threads", settings, error) &&
        take_count(program, body, "ranks", settings, error) &&
        take_count(program, body, "repeats", settings, error);
    return is_valid ? g_steal_pointer(&program) : NULL;
}

/* Turns the recipe's line for a step into a script, in which "$@" is the user's words. */
static void make_script(json_t *spec, const char *step, const char *text)
{
    const char *line = json_get_string(spec, step, NULL);
    g_auto(GStrv) words = split_words(text);
    g_autoptr(GString) script = g_string_new("set --");
    for (char **word = words; word && *word; word++) {
        g_autofree char *quoted = g_shell_quote(*word);
        g_string_append_printf(script, " %s", quoted);
    }
    if (line)
        json_object_set_new(spec, step, json_sprintf("%s\n%s\n", script->str, line));
}

static json_t *job_spec_new(const json_t *recipe, const PortalSettings *settings)
{
    json_t *spec = json_deep_copy(recipe);
    json_object_set_new(spec, "format", json_integer(JOB_SPEC_FORMAT));
    json_object_set_new(spec, "limits", json_deep_copy(settings->limits));
    json_object_set_new(spec, "user", json_text(settings->user));
    json_object_set_new(spec, "hidden",
                        json_texts((char *[]){settings->data, settings->jobs_folder, NULL}));
    return spec;
}

/* Labels that name the user's program in the run's record. Without them, it would name the shell
 * command that waits for the sandbox. */
static json_t *labels_new(const json_t *program, const char *main_file, const char *ranks)
{
    g_auto(GStrv) arguments = split_words(json_get_string(program, "arguments", ""));
    const char *options = json_get_string(program, "options", "");
    json_t *command = json_texts(arguments);
    json_array_insert_new(command, 0, json_string(main_file));
    return json_pack("{so s{sO ss* ss*}}", "command", command, "params", "language",
                     json_object_get(program, "language"), "options", *options ? options : NULL,
                     "ranks", ranks);
}

gboolean program_check_installed(const json_t *program, const Languages *languages, GError **error)
{
    const char *language = json_get_string(program, "language", "");
    const json_t *description = json_object_get(languages->descriptions, language);
    return json_is_true(json_object_get(description, "available")) ||
           error_input(error, "%s is not installed on this server, which lacks %s",
                       json_get_string(description, "title", language),
                       json_get_string(description, "missing", "it"));
}

json_t *program_job_spec(const json_t *program, const Languages *languages,
                         const PortalSettings *settings, GError **error)
{
    if (!program_check_installed(program, languages, error))
        return NULL;
    const char *language = json_get_string(program, "language", "");
    const json_t *description = json_object_get(languages->descriptions, language);
    json_t *spec = job_spec_new(json_object_get(languages->recipes, language), settings);
    json_t *files = json_object(), *environment = json_object_get(spec, "environment");
    const json_t *list = json_object_get(program, "files");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *file = json_array_get(list, i);
        json_object_set(files, json_get_string(file, "name", ""), json_object_get(file, "text"));
    }
    const char *main_file = json_get_string(json_array_get(list, 0), "name", "");
    double asked_ranks = json_get_number(program, "ranks");
    g_autofree char *ranks = g_strdup_printf("%.0f", asked_ranks ? asked_ranks : DEFAULT_RANKS);
    json_object_set_new(environment, "MAIN", json_string(main_file));
    json_object_set_new(environment, "RANKS", json_string(ranks));

    make_script(spec, "compile", json_get_string(program, "options", ""));
    make_script(spec, "run", json_get_string(program, "arguments", ""));
    if (json_object_get(program, "compile_only"))
        json_object_del(spec, "run");
    json_object_set_new(spec, "files", files);
    json_object_set(spec, "input", json_object_get(program, "input"));
    json_object_set(spec, "threads", json_object_get(program, "threads"));
    json_object_set_new(spec, "repeats", json_real(MAX(json_get_number(program, "repeats"), 1)));
    json_object_set_new(
        spec, "labels",
        labels_new(program, main_file,
                   json_is_true(json_object_get(description, "has_ranks")) ? ranks : NULL));
    return spec;
}

json_t *program_trial_spec(const Languages *languages, const PortalSettings *settings)
{
    json_t *spec = job_spec_new(languages->plain, settings);
    json_object_set_new(spec, "compile", json_string("true"));
    return spec;
}
