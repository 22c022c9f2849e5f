/* joulery predict: the forecasts and policies of tags, applied to tables of runs. */
#include "base/text.h"
#include "cli/cli.h"
#include "cli/views/forecast_view.h"
#include "model/forecast_json.h"
#include "model/tables/sweeps.h"
#include "plan/policy.h"

/* Each forecast reads every application that it learns from, so their number is limited. */
#define MOST_TRAINING_APPS 500

static const Usage USAGE = {
    .name = "predict",
    .operands = "RUNS.csv",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Predicts each application's time, power and energy at every setting, and picks the "
        "setting\n"
        "for its next run. A table has the columns app, mhz or cap_w, time_s and power_w, and may\n"
        "have cycles, instr and mem_accesses. Give the whole node's power: the processor's alone\n"
        "overstates what a lower setting saves.",
    .examples =
        "  joulery predict runs.csv --learn others.csv --policy min-energy --max-slowdown 5%\n"
        "  joulery predict runs.csv --default 1.9GHz --policy min-time --min-gain 2.4GHz=4%\n",
};

typedef struct {
    SweepTable *runs, *others;
    GArray *settings;
    Policy policy;
    guint default_index;
} PredictRequest;

static void question_clear(PredictRequest *question)
{
    g_clear_pointer(&question->runs, sweep_table_free);
    g_clear_pointer(&question->others, sweep_table_free);
    g_array_unref(question->settings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PredictRequest, question_clear)

static gboolean read_tables(PredictRequest *question, const char *runs, const char *others,
                            TableOptions options, GError **error)
{
    if (!(question->runs = sweep_table_read(runs, options, question->settings, error)) ||
        (others &&
         !(question->others = sweep_table_read(others, options, question->settings, error))))
        return FALSE;
    return !others || question->others->kind == question->runs->kind ||
           error_input(error, "one of %s and %s has clocks and the other has caps", runs, others);
}

static gboolean find_setting(const PredictRequest *question, const char *option, double setting,
                             guint *index, GError **error)
{
    for (*index = 0; *index < question->settings->len; ++*index) {
        if (ABS(g_array_index(question->settings, double, *index) - setting) < 1e-6)
            return TRUE;
    }
    return error_input(error, "%s: no table has a run at %g", option, setting);
}

static gboolean parse_settings(PredictRequest *question, const char *default_text,
                               const char *gains, GError **error)
{
    SettingKind kind = question->runs->kind;
    Policy *policy = &question->policy;
    if (gains && !policy_parse_gains(policy, "--min-gain", gains, kind, error))
        return FALSE;
    for (int i = 0; i < policy->n_min_gains; i++) {
        if (!find_setting(question, "--min-gain", policy->min_gains[i].setting, &(guint){0}, error))
            return FALSE;
    }
    double setting = g_array_index(question->settings, double, question->settings->len - 1);
    return (!default_text ||
            quantity_parse("--default", default_text, kind == SETTING_CAP ? UNIT_W : UNIT_MHZ,
                           &setting, error)) &&
           find_setting(question, "--default", setting, &question->default_index, error);
}

/* An application in the table of runs is also learned from, if it has run at every setting. */
static GPtrArray *choose_training_apps(const PredictRequest *question)
{
    GPtrArray *training = g_ptr_array_new();
    for (guint i = 0; question->others && i < question->others->sweeps->len; i++)
        g_ptr_array_add(training, question->others->sweeps->pdata[i]);
    for (guint i = 0; i < question->runs->sweeps->len; i++) {
        Sweep *sweep = question->runs->sweeps->pdata[i];
        g_autoptr(GArray) covered = g_array_new(FALSE, FALSE, sizeof(double));
        for (guint run = 0; run < sweep->len; run++)
            settings_insert(covered, g_array_index(sweep, Observation, run).setting);
        if (covered->len == question->settings->len)
            g_ptr_array_add(training, sweep);
    }
    for (guint i = 0; training->len > MOST_TRAINING_APPS && i < MOST_TRAINING_APPS; i++)
        training->pdata[i] = training->pdata[(size_t)i * training->len / MOST_TRAINING_APPS];
    g_ptr_array_set_size(training, (int)MIN(training->len, MOST_TRAINING_APPS));
    return training;
}

static void print_answers(const PredictRequest *question, gboolean json)
{
    const SweepTable *runs = question->runs;
    g_autoptr(GPtrArray) training = choose_training_apps(question);
    double default_setting = g_array_index(question->settings, double, question->default_index);
    for (guint i = 0; i < runs->apps->len; i++) {
        g_autoptr(GArray) forecasts = projection_forecast(
            runs->kind, runs->sweeps->pdata[i], training, question->settings, default_setting);
        guint pick = policy_pick(&question->policy, forecasts, question->default_index);
        g_autoptr(json_t) answer = json_pack("{so}", "app", json_text(runs->apps->pdata[i]));
        g_autoptr(json_t) table =
            forecasts_to_json(runs->kind, forecasts, question->default_index, pick);
        json_object_update(answer, table);
        if (json) {
            fputs(i ? ",\n  " : "{\"apps\": [\n  ", stdout);
            json_dumpf(answer, stdout, JSON_REAL_PRECISION(15));
        } else {
            g_autofree char *name = text_printable(runs->apps->pdata[i]);
            printf("%s%s\n", i ? "\n" : "", name);
            forecasts_print(answer, stdout);
        }
    }
    if (json)
        puts("\n]}");
}

int main(int argc, char **argv)
{
    g_autofree char *learn = NULL, *default_text = NULL, *policy = NULL, *slowdown = NULL,
                    *gains = NULL;
    gboolean json = FALSE;
    TableOptions reading = {0};
    const GOptionEntry entries[] = {
        {"learn", 0, 0, G_OPTION_ARG_FILENAME, &learn,
         "Other applications' runs on the same machine", "OTHERS.csv"},
        {"default", 0, 0, G_OPTION_ARG_FILENAME, &default_text,
         "The setting that slowdowns are relative to (default: the highest)", "SETTING"},
        CLI_OPTIONS_POLICY(&policy, &slowdown),
        {"min-gain", 0, 0, G_OPTION_ARG_FILENAME, &gains,
         "For min-time: how much faster each higher setting must be", "SETTING=P%,..."},
        TABLE_OPTION_DECIMAL(&reading),
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_auto(PredictRequest) question = {.settings = g_array_new(FALSE, FALSE, sizeof(double))};
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !policy_parse(&question.policy, policy ? policy : "min-energy", slowdown, &error) ||
        !read_tables(&question, argv[1], learn, reading, &error) ||
        !parse_settings(&question, default_text, gains, &error))
        return cli_fail(error);
    print_answers(&question, json);
    return cli_done();
}
