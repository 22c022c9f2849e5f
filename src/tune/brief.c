#include "tune/brief.h"

#include <sys/stat.h>

#include "job/environment.h"
#include "tune/binary.h"
#include "tune/template.h"
#include "view/summary_view.h"

const char *const GOAL_NAMES[] = {"energy", "time", "edp", NULL};
const char *const METHOD_NAMES[] = {"guided", "random", "grid"};
const char *const HOOK_NAMES[] = {"build", "prepare", "check"};

void brief_clear(Brief *brief)
{
    g_clear_pointer(&brief->space, space_free);
    g_clear_pointer(&brief->job.work_pattern, g_regex_unref);
    g_strfreev(brief->command);
    json_decref(brief->notes);
}

double brief_cost(const Brief *brief, double energy_j, double time_s)
{
    return (brief->goal == GOAL_TIME ? 1 : energy_j) * (brief->goal == GOAL_ENERGY ? 1 : time_s);
}

/* Trials of a program say nothing of the one that has replaced it. */
static json_t *stamp_programs(const Brief *brief)
{
    json_t *stamps = json_array();
    g_auto(GStrv) command = template_fill(brief->command, brief->space, brief->space->as_is);
    g_auto(GStrv) programs = binary_programs(command);
    struct stat status;
    for (char **path = programs; *path && !brief->hooks[HOOK_BUILD]; path++) {
        if (stat(*path, &status) == 0)
            json_array_append_new(stamps, json_pack("[III]", (json_int_t)status.st_size,
                                                    (json_int_t)status.st_mtim.tv_sec,
                                                    (json_int_t)status.st_mtim.tv_nsec));
    }
    return stamps;
}

char *brief_digest(const Brief *brief, const char *node_type)
{
    g_autofree char *folder = g_get_current_dir();
    g_autoptr(json_t) all =
        json_pack("[ss OOO oooo iiiii b o?f]", JOULERY_VERSION, node_type, brief->space->dimensions,
                  brief->space->kinds, brief->space->as_is, json_text(folder),
                  json_texts(brief->command), stamp_programs(brief), environment_select(),
                  brief->goal, brief->method, brief->runs, brief->repeats, (int)brief->seed,
                  brief->job.openmp, json_real(brief->max_slowdown), brief->timeout_s);
    for (Hook hook = 0; hook < N_HOOKS; hook++)
        json_array_append_new(all, json_text(brief->hooks[hook] ? brief->hooks[hook] : ""));
    g_autofree char *text = json_dumps(all, 0);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

json_t *brief_build_settings(const Brief *brief, GridPoint point)
{
    g_autoptr(json_t) settings = space_settings(brief->space, point);
    json_t *kept = json_object(), *value = NULL;
    const char *name = NULL;
    json_object_foreach (settings, name, value) {
        if (space_has(brief->space, name, VARIABLE_PARAM) ||
            (space_has(brief->space, name, VARIABLE_ENV) &&
             !g_regex_match_simple("^((G?OMP|KMP)_|LD_LIBRARY_PATH$)", name, 0, 0)))
            json_object_set(kept, name, value);
    }
    return kept;
}

/* `words` after `env` and the variables, where there are any. Takes over `words`. */
static json_t *line_with(const Space *space, json_t *settings, gboolean exports_params,
                         json_t *words)
{
    g_autoptr(json_t) line = json_pack("{s[s]}", "command", "env");
    json_t *all = json_object_get(line, "command");
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (settings, name, value) {
        if (!exports_params && !space_has(space, name, VARIABLE_ENV))
            continue;
        if (json_string_length(value) > 0)
            json_array_append_new(all, json_sprintf("%s=%s", name, json_string_value(value)));
        else if (g_getenv(name))
            json_array_insert_new(all, 1, json_sprintf("--unset=%s", name));
    }
    if (json_array_size(all) == 1)
        json_array_clear(all);
    json_array_extend(all, words);
    json_decref(words);
    g_autofree char *text = summary_command_line(line, G_MAXINT);
    return json_string(text);
}

json_t *brief_line(const Brief *brief, GridPoint point)
{
    g_autoptr(json_t) settings = space_settings(brief->space, point);
    json_t *words = json_pack("[ss]", "joulery", "run"), *value = NULL;
    const char *name = NULL;
    json_object_foreach (settings, name, value) {
        if (space_has(brief->space, name, VARIABLE_CONTROL) && json_string_length(value) > 0)
            json_array_append_new(words, json_sprintf("--%s=%s", name, json_string_value(value)));
    }
    if (json_array_size(words) == 2)
        json_array_clear(words);
    g_auto(GStrv) command = template_fill(brief->command, brief->space, settings);
    for (char **word = command; *word; word++)
        json_array_append_new(words, json_text(*word));
    return line_with(brief->space, settings, FALSE, words);
}

json_t *brief_build_line(const Brief *brief, GridPoint point)
{
    if (!brief->hooks[HOOK_BUILD])
        return NULL;
    g_autoptr(json_t) settings = brief_build_settings(brief, point);
    g_autofree char *script = template_script(brief->hooks[HOOK_BUILD], brief->space);
    return line_with(brief->space, settings, TRUE,
                     json_pack("[sso]", "sh", "-c", json_text(script)));
}
