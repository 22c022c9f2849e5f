#include "job/tune/runner.h"

#include <math.h>

#include "base/error.h"
#include "base/flag.h"
#include "job/job.h"
#include "job/streams.h"
#include "job/tune/template.h"
#include "job/tune/trial.h"
#include "meter/sensors/pmu.h"
#include "runs/report/caveats.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define USUAL_COUNTERS "cycles,cache,flops"

struct Runner {
    const TuneSpec *spec;
    Sensors *sensors;
    Streams streams;
    GStrv inherited;
    json_t *built; /* the settings of the latest build, if it succeeded */
    int interrupt;
};

Runner *runner_new(const TuneSpec *spec, Sensors *sensors)
{
    Runner *runner = g_new(Runner, 1);
    *runner = (Runner){.spec = spec,
                       .sensors = sensors,
                       .streams = streams_open(spec->hides_output),
                       .inherited = g_get_environ()};
    return runner;
}

void runner_free(Runner *runner)
{
    streams_close(&runner->streams);
    g_strfreev(runner->inherited);
    json_decref(runner->built);
    g_free(runner);
}

int runner_interrupt(const Runner *runner)
{
    return runner->interrupt;
}

/* A script gets the parameters in its environment too. */
static GStrv script_environment(const Runner *runner, json_t *settings)
{
    const Space *space = runner->spec->space;
    GStrv environment = g_strdupv(runner->inherited);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (settings, name, value) {
        if (space_has(space, name, VARIABLE_ENV) && json_string_length(value) == 0)
            environment = g_environ_unsetenv(environment, name);
        else if (!space_has(space, name, VARIABLE_CONTROL))
            environment = g_environ_setenv(environment, name, json_string_value(value), TRUE);
    }
    return environment;
}

static gboolean run_hook(Runner *runner, Hook hook, json_t *settings, GError **error)
{
    const TuneSpec *spec = runner->spec;
    if (!spec->hooks[hook])
        return TRUE;
    g_autofree char *script = template_script(spec->hooks[hook], spec->space);
    g_auto(GStrv) environment = script_environment(runner, settings);
    g_autoptr(Child) child = child_new();
    if (hook == HOOK_CHECK && spec->timeout_s > 0)
        child_limit(child, spec->timeout_s);
    streams_enter(&runner->streams, hook == HOOK_CHECK ? STREAMS_CHECK : STREAMS_SCRIPT, NULL);
    gboolean has_started =
        child_start(child, (char *[]){"/bin/sh", "-c", script, NULL}, environment, error);
    while (has_started && !child_wait(child, clock_now_ns() + NS_PER_S))
        continue;
    streams_leave(&runner->streams);
    ChildEnd end = child_end(child);
    runner->interrupt = end.interrupt;
    return has_started &&
           ((end.status == 0 && !end.interrupt) ||
            error_failed(error, "--%s ended with status %d", HOOK_NAMES[hook], end.status));
}

gboolean runner_build(Runner *runner, GridPoint point, GError **error)
{
    g_autoptr(json_t) settings = tune_spec_build_settings(runner->spec, point);
    if (json_equal(settings, runner->built))
        return TRUE;
    g_clear_pointer(&runner->built, json_decref);
    if (!run_hook(runner, HOOK_BUILD, settings, error))
        return FALSE;
    runner->built = g_steal_pointer(&settings);
    return TRUE;
}

/* The variables are set in our own environment, which is where a run's record takes them from.
 * Without `settings`, those that we were started with come back. */
static void set_variables(const Runner *runner, const json_t *settings)
{
    const Space *space = runner->spec->space;
    const char *name = NULL;
    const json_t *kind = NULL;
    json_object_foreach (space->kinds, name, kind) {
        const char *value = settings ? json_get_string(settings, name, "")
                                     : g_environ_getenv(runner->inherited, name);
        if (json_integer_value(kind) != VARIABLE_ENV)
            continue;
        if (value && (*value || !settings))
            g_setenv(name, value, TRUE);
        else
            g_unsetenv(name);
    }
}

/* A clock or a cap is a number there, so that it can be regressed on. */
static json_t *set_controls(const Space *space, json_t *settings, Settings *controls)
{
    json_t *params = json_copy(settings);
    for (Control control = 0; control < N_CONTROLS; control++) {
        const char *name = CONTROLS[control].name, *text = json_get_string(settings, name, "");
        if (!space_has(space, name, VARIABLE_CONTROL))
            continue;
        json_object_del(params, name);
        if (*text && control_parse(control, name, text, &controls->values[control], NULL))
            json_object_set_new(params, CONTROLS[control].key,
                                control_to_json(control, controls->values[control]));
    }
    return params;
}

static JobResult measure(Runner *runner, json_t *settings, gboolean has_probes,
                         const JobLimits *limits, GError **error)
{
    const TuneSpec *spec = runner->spec;
    JobOptions options = spec->job;
    g_auto(GStrv) command = template_fill(spec->command, spec->space, settings);
    g_autoptr(json_t) labels = json_pack(
        "{so}", "params", set_controls(spec->space, settings, &options.job_settings.settings));
    options.command = command;
    options.labels = labels;
    options.limits = limits;
    options.openmp = has_probes;
    if (!options.counters && pmu_is_present(runner->sensors->root))
        options.counters = USUAL_COUNTERS;

    if (!streams_enter(&runner->streams, spec->hooks[HOOK_CHECK] ? STREAMS_KEEP : STREAMS_COMMAND,
                       error))
        return (JobResult){{EXIT_OWN_FAILURE}};
    set_variables(runner, settings);
    JobResult result = job_run(runner->sensors, &options, error);
    set_variables(runner, NULL);
    streams_leave(&runner->streams);
    runner->interrupt = result.end.interrupt;
    return result;
}

static const char *judge(const JobResult *result, double timeout_s, GError **reason)
{
    double time_s = figures_read(result->summary).time_s;
    if (!result->summary)
        return OUTCOME_FAILED;
    if (result->end.is_overdue && time_s < 0.99 * timeout_s) {
        error_failed(reason, "it was cut short, since it could no longer win");
        return OUTCOME_STOPPED;
    }
    if (result->end.is_overdue) {
        error_failed(reason, "it had not ended after %s (see --timeout)",
                     quantity_format(timeout_s, UNIT_S).text);
        return OUTCOME_TIMEOUT;
    }
    if (result->end.status != 0)
        error_failed(reason, "the command ended with status %d", result->end.status);
    else if (flag_is_set(json_object_get(result->summary, "flags"), FLAG_SETTING_LOST))
        error_failed(reason, "jouleryd ended, so the settings did not hold");
    return *reason ? OUTCOME_FAILED : OUTCOME_OK;
}

/* Its exit status alone would not tell a reader of the run that it does not count. */
static void flag_run(const char *store, const char *id, const char *reason)
{
    g_autofree char *folder = store_find_run(store, id, NULL);
    g_autofree char *path = folder ? g_build_filename(folder, ADDITIONS_FILE, NULL) : NULL;
    g_autoptr(json_t) addition = json_pack("{si s[]}", "format", 1, "flags");
    flag_add(json_object_get(addition, "flags"), FLAG_TRIAL_FAILED, "as a trial of 'tune', %s",
             reason);
    if (path)
        json_save(addition, path, NULL);
}

/* A search keeps what its results need, so that they outlast the runs. */
static json_t *excerpt(const json_t *summary)
{
    json_t *counters = json_object_get(summary, "counters");
    RunFigures figures = figures_read(summary);
    return json_pack("{sO* so? so? ss* sb sO* sO* sO* sO* sO*}", "run",
                     json_object_get(summary, "id"), "time_s", json_real(figures.time_s),
                     "energy_j", json_real(figures.total.job.value_j), "basis",
                     summary ? BASIS_NAMES[figures.total.job.basis] : NULL, "cpu_is_estimated",
                     caveats_cpu_is_estimated(summary), "work",
                     json_object_get(json_object_get(summary, "work"), "units"), "counters",
                     counters, "profile_w", json_object_get(summary, "profile_w"), "intervals",
                     json_object_get(json_object_get(summary, "profile"), "intervals"), "flags",
                     json_object_get(summary, "flags"));
}

json_t *runner_try(Runner *runner, GridPoint point, const char *role, double timeout_s,
                   JobLimits limits)
{
    g_autoptr(json_t) settings = space_settings(runner->spec->space, point);
    g_autoptr(GError) reason = NULL;
    JobResult result = {0};
    limits.time_s = fmin(limits.time_s, timeout_s);
    if (runner_build(runner, point, &reason) && run_hook(runner, HOOK_PREPARE, settings, &reason))
        result = measure(runner, settings, strcmp(role, ROLE_PROFILE) == 0, &limits, &reason);
    g_autoptr(json_t) summary = result.summary;
    const char *outcome = judge(&result, timeout_s, &reason);
    if (!reason && !runner->interrupt && !run_hook(runner, HOOK_CHECK, settings, &reason))
        outcome = OUTCOME_FAILED;
    if (summary && (reason || runner->interrupt))
        flag_run(runner->spec->job.store, json_get_string(summary, "id", ""),
                 runner->interrupt ? "it was interrupted" : reason->message);
    if (runner->interrupt)
        return NULL;

    json_t *trial = json_pack("{sI ss sO ss sb so*}", "point", (json_int_t)point, "role", role,
                              "settings", settings, "outcome", outcome, "ok", !reason, "reason",
                              reason ? json_text(reason->message) : NULL);
    g_autoptr(json_t) figures = excerpt(summary);
    json_object_update(trial, figures);
    return trial;
}
