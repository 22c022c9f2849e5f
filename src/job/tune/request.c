#include "job/tune/request.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "job/counter_names.h"
#include "job/tune/table_dimension.h"
#include "job/tune/template.h"
#include "job/tune/values.h"
#include "profile/work_counter.h"

#define DEFAULT_RUNS 36
#define DEFAULT_REPEATS 3
#define MAX_RUNS 5000
#define MAX_REPEATS 1000

void tune_request_clear(TuneRequest *request)
{
    char *texts[] = {request->file,         request->rows,   request->columns,
                     request->decimal,      request->libomp, request->minimize,
                     request->max_slowdown, request->runs,   request->repeat,
                     request->timeout,      request->seed,   request->counters,
                     request->work_pattern};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    for (Control control = 0; control < N_CONTROLS; control++)
        g_free(request->controls[control]);
    for (Hook hook = 0; hook < N_HOOKS; hook++)
        g_free(request->hooks[hook]);
    g_strfreev(request->env);
    g_strfreev(request->params);
}

static gboolean parse_count(const char *option, const char *text, int most, int *count,
                            GError **error)
{
    gint64 number = *count;
    if (text && !g_ascii_string_to_signed(text, 10, 1, most, &number, NULL))
        return error_input(error, "%s: '%s' is not a number from 1 to %d", option, text, most);
    *count = (int)number;
    return TRUE;
}

static gboolean parse_goal(const char *text, Goal *goal, GError **error)
{
    for (*goal = 0; GOAL_NAMES[*goal]; (*goal)++) {
        if (!text || g_ascii_strcasecmp(text, GOAL_NAMES[*goal]) == 0)
            return TRUE;
    }
    return error_input(error, "--minimize: '%s' is not energy, time or edp", text);
}

static gboolean parse_method(const TuneRequest *request, TuneSpec *spec, GError **error)
{
    gboolean is_grid = request->grid || (request->rows && !request->runs && !request->random);
    if (request->grid && (request->runs || request->random))
        return error_input(
            error, "--grid runs every combination, so it takes neither --runs nor --random");
    if (request->repeat && !is_grid)
        return error_input(error, "--repeat goes with --grid; a search chooses what to repeat");
    int seed = 0;
    spec->method = is_grid ? METHOD_GRID : request->random ? METHOD_RANDOM : METHOD_GUIDED;
    spec->runs = DEFAULT_RUNS;
    spec->repeats = DEFAULT_REPEATS;
    gboolean is_read =
        parse_count("--runs", request->runs, MAX_RUNS, &spec->runs, error) &&
        parse_count("--repeat", request->repeat, MAX_REPEATS, &spec->repeats, error) &&
        parse_count("--seed", request->seed, G_MAXINT32, &seed, error);
    spec->seed = seed;
    return is_read;
}

static gboolean check_counters(const char *list, GError **error)
{
    g_autoptr(GArray) terms = list ? counter_terms(list, error) : NULL;
    return terms || !list;
}

static gboolean add_lists(Space *space, VariableKind kind, const char *option, char *const *lists,
                          GError **error)
{
    for (; lists && *lists; lists++) {
        g_auto(GStrv) sides = g_strsplit(*lists, "=", 2);
        if (g_strv_length(sides) != 2)
            return error_input(error, "%s: write '%s' like NAME=A,B", option, *lists);
        g_autoptr(json_t) values = values_parse(sides[0], sides[1], FALSE, error);
        if (!values || !space_add_values(space, kind, sides[0], values, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_rows(const TuneRequest *request, Space *space, json_t *named, GError **error)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (void *each = json_object_iter(named); each; each = json_object_iter_next(named, each)) {
        if (!json_object_get(space->kinds, json_object_iter_key(each)))
            g_ptr_array_add(wanted, (char *)json_object_iter_key(each));
    }
    g_ptr_array_add(wanted, NULL);
    return table_dimension_add(space, request->rows, request->columns, (GStrv)wanted->pdata,
                               (TableOptions){.decimal = request->decimal}, error);
}

/* Refuses a parameter that the command never uses. A script may read any of them from its
 * environment. */
static gboolean check_params_are_used(const TuneSpec *spec, json_t *named, GError **error)
{
    const Space *space = spec->space;
    for (int axis = 0;
         axis < space->n_axes && !spec->hooks[HOOK_BUILD] && !spec->hooks[HOOK_PREPARE]; axis++) {
        gboolean is_used = FALSE;
        const char *name = NULL,
                   *first = json_object_iter_key(json_object_iter(space_level(space, axis, 0)));
        const json_t *value = NULL;
        json_object_foreach (space_level(space, axis, 0), name, value)
            is_used |= !space_has(space, name, VARIABLE_PARAM) || json_object_get(named, name);
        if (!is_used)
            return error_input(error, "the command has no {%s}, so %s would change nothing",
                               first ? first : "", space_axis_name(space, axis));
    }
    return TRUE;
}

/* With a table of rows, a {NAME} that matches no column is most likely a mistake, so it is
 * refused. */
static gboolean check_columns_are_there(const TuneSpec *spec, GError **error)
{
    g_autoptr(json_t) named = template_names(spec->command);
    g_autofree char *line = g_strjoinv(" ", spec->command);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (named, name, value) {
        g_autofree char *variable = g_strdup_printf("${%s}", name);
        if (!space_has(spec->space, name, VARIABLE_PARAM) && !strstr(line, variable))
            return error_input(error, "the command has {%s}, which is no column of --rows", name);
    }
    return TRUE;
}

static gboolean make_space(const TuneRequest *request, TuneSpec *spec, GError **error)
{
    g_autoptr(json_t) named = template_names(spec->command);
    for (Hook hook = 0; hook < N_HOOKS; hook++) {
        g_autoptr(json_t) more = template_names((char *[]){request->hooks[hook], NULL});
        json_object_update(named, more);
        spec->hooks[hook] = request->hooks[hook];
    }
    spec->has_rows = request->rows != NULL;
    return add_lists(spec->space, VARIABLE_ENV, "--env", request->env, error) &&
           add_lists(spec->space, VARIABLE_PARAM, "--param", request->params, error) &&
           (!request->rows || (add_rows(request, spec->space, named, error) &&
                               check_columns_are_there(spec, error))) &&
           check_params_are_used(spec, named, error);
}

gboolean tune_request_parse(const TuneRequest *request, TuneSpec *spec, GError **error)
{

    double slowdown_percent = INFINITY;
    spec->space = space_new();
    spec->notes = json_array();
    spec->hides_output = request->hides_output;
    spec->job.openmp = request->openmp;
    spec->job.counters = request->counters;
    if (!spec->command[0])
        return error_input(error, "tune needs a command (see 'joulery tune --help')");
    if (request->libomp && !request->openmp)
        return error_input(error, "--libomp goes with --openmp");
    if (request->columns && !request->rows)
        return error_input(error, "--columns goes with --rows");
    if (request->max_slowdown && !quantity_parse("--max-slowdown", request->max_slowdown,
                                                 UNIT_PERCENT, &slowdown_percent, error))
        return FALSE;
    spec->max_slowdown = slowdown_percent / 100;
    return parse_goal(request->minimize, &spec->goal, error) &&
           parse_method(request, spec, error) &&
           (!request->timeout ||
            (quantity_parse("--timeout", request->timeout, UNIT_S, &spec->timeout_s, error) &&
             (spec->timeout_s > 0 || error_input(error, "--timeout must be above 0")))) &&
           check_counters(request->counters, error) &&
           (!request->work_pattern ||
            (spec->job.work_pattern = work_counter_pattern(request->work_pattern, error))) &&
           make_space(request, spec, error);
}
