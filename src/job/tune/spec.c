#include "job/tune/spec.h"

#include <sys/stat.h>

#include "base/environment.h"
#include "job/tune/binary.h"
#include "job/tune/template.h"
#include "runs/store/summary.h"

/* A search resumes by replaying its trials in order, also in a later release. This names the last
 * release that changed which points follow from a seed. */
#define STUDY_VERSION "0.1.0"

const char *const GOAL_NAMES[] = {"energy", "time", "edp", NULL};
const char *const METHOD_NAMES[] = {"guided", "random", "grid"};
const char *const HOOK_NAMES[] = {"build", "prepare", "check"};

void tune_spec_clear(TuneSpec *spec)
{
    g_clear_pointer(&spec->space, space_free);
    g_clear_pointer(&spec->job.work_pattern, g_regex_unref);
    g_strfreev(spec->command);
    json_decref(spec->notes);
}

double tune_spec_cost(const TuneSpec *spec, double energy_j, double time_s)
{
    return (spec->goal == GOAL_TIME ? 1 : energy_j) * (spec->goal == GOAL_ENERGY ? 1 : time_s);
}

/* The programs' identities are part of the digest, so that a rebuilt program starts a new
 * search. */
static json_t *stamp_programs(const TuneSpec *spec)
{
    json_t *stamps = json_array();
    g_auto(GStrv) command = template_fill(spec->command, spec->space, spec->space->as_is);
    g_auto(GStrv) programs = binary_programs(command);
    struct stat status;
    for (char **path = programs; *path && !spec->hooks[HOOK_BUILD]; path++) {
        if (stat(*path, &status) == 0)
            json_array_append_new(stamps, json_pack("[III]", (json_int_t)status.st_size,
                                                    (json_int_t)status.st_mtim.tv_sec,
                                                    (json_int_t)status.st_mtim.tv_nsec));
    }
    return stamps;
}

char *tune_spec_digest(const TuneSpec *spec, const char *node_type)
{
    g_autofree char *folder = g_get_current_dir();
    g_autoptr(json_t) all =
        json_pack("[ss OOO oooo iiiii b o?f]", STUDY_VERSION, node_type, spec->space->dimensions,
                  spec->space->kinds, spec->space->as_is, json_text(folder),
                  json_texts(spec->command), stamp_programs(spec), environment_select(), spec->goal,
                  spec->method, spec->runs, spec->repeats, (int)spec->seed, spec->job.openmp,
                  json_real(spec->max_slowdown), spec->timeout_s);
    for (Hook hook = 0; hook < N_HOOKS; hook++)
        json_array_append_new(all, json_text(spec->hooks[hook] ? spec->hooks[hook] : ""));
    g_autofree char *text = json_dumps(all, 0);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

json_t *tune_spec_build_settings(const TuneSpec *spec, GridPoint point)
{
    g_autoptr(json_t) settings = space_settings(spec->space, point);
    json_t *kept = json_object(), *value = NULL;
    const char *name = NULL;
    json_object_foreach (settings, name, value) {
        if (space_has(spec->space, name, VARIABLE_PARAM) ||
            (space_has(spec->space, name, VARIABLE_ENV) &&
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

json_t *tune_spec_line(const TuneSpec *spec, GridPoint point)
{
    g_autoptr(json_t) settings = space_settings(spec->space, point);
    json_t *words = json_pack("[ss]", "joulery", "run"), *value = NULL;
    const char *name = NULL;
    json_object_foreach (settings, name, value) {
        if (space_has(spec->space, name, VARIABLE_CONTROL) && json_string_length(value) > 0)
            json_array_append_new(words, json_sprintf("--%s=%s", name, json_string_value(value)));
    }
    if (json_array_size(words) == 2)
        json_array_clear(words);
    g_auto(GStrv) command = template_fill(spec->command, spec->space, settings);
    for (char **word = command; *word; word++)
        json_array_append_new(words, json_text(*word));
    return line_with(spec->space, settings, FALSE, words);
}

json_t *tune_spec_build_line(const TuneSpec *spec, GridPoint point)
{
    if (!spec->hooks[HOOK_BUILD])
        return NULL;
    g_autoptr(json_t) settings = tune_spec_build_settings(spec, point);
    g_autofree char *script = template_script(spec->hooks[HOOK_BUILD], spec->space);
    return line_with(spec->space, settings, TRUE,
                     json_pack("[sso]", "sh", "-c", json_text(script)));
}
