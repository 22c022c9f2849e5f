#include "sim/setup.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "table/date.h"

#define MOST_NODES 1000000000
#define MONDAY_S (4 * DAY_S) /* the start of a log that has no date */

const SettingInfo SIM_SETTINGS[N_SETTINGS] = {
    [SET_POLICY] = {"policy", "NAME,...", "fcfs, easy, uniform, power-easy or parm", "easy"},
    [SET_RESIZE] = {"resize", "MODE,...", "For parm: none, moldable or malleable", "malleable"},
    [SET_OBJECTIVE] = {"objective", "NAME,...", "For parm: response or paper", "response"},
    [SET_NODES] = {"nodes", "N,...",
                   "The machine's size; 'fill' for all that the budget feeds at the lowest cap",
                   "log"},
    [SET_BUDGET] = {"budget", "W,...", "Or a day like 08:00=3MW,20:00=4MW, or a table", "none"},
    [SET_TO_COMPUTE] = {"to-compute", "P%,...",
                        "Move this part of the total power from storage to the budget"},
    [SET_FREQ_POLICY] = {"freq-policy", "NAME,...",
                         "Hold each job's clock down: min-energy, min-time or min-edp", "none"},
    [SET_MAX_SLOWDOWN] = {"max-slowdown", "P%,...", "How much that may slow a job"},
    [SET_SLEEP_AFTER] = {"sleep-after", "TIME,...", "Idle nodes sleep after so long", "never"},
    [SET_WARM_NODES] = {"warm-nodes", "N,...", "Idle nodes that stay awake", "0"},
    [SET_WAKE_TIME] = {"wake-time", "TIME,...", "How long a node takes to wake", "60s"},
    [SET_BASE_POWER] = {"base-power", "W,...", "A busy node's power without its CPUs", "56W"},
    [SET_IDLE_POWER] = {"idle-power", "W,...", "An idle node's power (default: the base power)"},
    [SET_PATIENCE] = {"patience", "TIME,...", "For parm: the wait after which a job goes first"},
    [SET_ALPHA] = {"alpha", "A,...", "The paper's weight on fairness", "0.5"},
    [SET_RESIZE_INTERVAL] = {"resize-interval", "TIME,...",
                             "The least time between a job's resizes", "500s"},
    [SET_ARRIVAL_SCALE] = {"arrival-scale", "G,...", "Multiply submit times by this", "1"},
    [SET_SEED] = {"seed", "S,...", "For the profiles that are drawn", "1"},
    [SET_CAPS] = {"caps", "W,W,...", "The CPU caps that a node can be given"},
    [SET_UNCAPPED] = {"uncapped", "W", "The CPU power at which the log's runtimes hold", "60W"},
    [SET_STORAGE_POWER] = {"storage-power", "W", "What storage draws beside the budget"},
    [SET_SLEEP_POWER] = {"sleep-power", "W", "A sleeping node's power (default: a tenth of idle)"},
    [SET_SLEEP_WINDOW] = {"sleep-window", "WINDOWS", "Nodes sleep only then, like 22:00-07:00"},
    [SET_MIN_CYCLE] = {"min-cycle", "TIME", "The least time that a node sleeps", "0s"},
    [SET_SAFE_PERIOD] = {"safe-period", "TIME", "A woken node takes no job for so long", "0s"},
    [SET_NODE_MEMORY] = {"node-memory", "BYTES", "A job's data for each node, for resizing", "2GB"},
    [SET_LINK_RATE] = {"link-rate", "BYTES", "What a link carries in a second", "1GB"},
    [SET_PLAN_EVERY] = {"plan-every", "TIME", "The least time between two decisions", "0s"},
    [SET_START] = {"start", "DATE", "When the first job arrives (default: as the log says)"},
};

/* As with a table, the first failure stays and the rest is skipped. */
typedef struct {
    const char *const *words;
    const JobLog *log;
    const TableOptions *reading;
    Scenario *scenario;
    GError *error;
} Reader;

static const char *word(const Reader *reader, SettingId id)
{
    return reader->words[id] ? reader->words[id] : SIM_SETTINGS[id].fallback;
}

static gboolean says(const Reader *reader, SettingId id, const char *text)
{
    return g_ascii_strcasecmp(word(reader, id), text) == 0;
}

static void reject(Reader *reader, SettingId id, const char *cause)
{
    if (!reader->error)
        error_input(&reader->error, "--%s: '%s' %s", SIM_SETTINGS[id].name, word(reader, id),
                    cause);
}

static double parse_quantity(Reader *reader, SettingId id, const char *text, Unit unit)
{
    g_autofree char *option = g_strconcat("--", SIM_SETTINGS[id].name, NULL);
    double value = 1;
    if (!reader->error && quantity_parse(option, text, unit, &value, &reader->error) &&
        value > (unit == UNIT_BYTE ? 1e15
                 : unit == UNIT_W  ? 9e9
                                   : 1e9))
        reject(reader, id, "is too large");
    return value;
}

static double quantity(Reader *reader, SettingId id, Unit unit, double fallback)
{
    return word(reader, id) ? parse_quantity(reader, id, word(reader, id), unit) : fallback;
}

static double number(Reader *reader, SettingId id, double least, double most, gboolean is_whole)
{
    char *end = NULL;
    double value = g_ascii_strtod(word(reader, id), &end);
    if (!*end && *word(reader, id) && value >= least && value <= most &&
        (!is_whole || value == floor(value)))
        return value;
    g_autofree char *cause = g_strdup_printf("is not a %snumber from %.10g to %.10g",
                                             is_whole ? "whole " : "", least, most);
    reject(reader, id, cause);
    return least;
}

static int choice(Reader *reader, SettingId id, const char *const *names)
{
    for (int i = 0; names[i]; i++) {
        if (says(reader, id, names[i]))
            return i;
    }
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    g_autofree char *cause = g_strconcat("is not one of ", list, NULL);
    reject(reader, id, cause);
    return 0;
}

char *setup_default_caps(const char *const *words, GError **error)
{
    static const double OF_SIXTY[] = {30, 33, 36, 44, 50, 60};
    Reader reader = {words};
    double uncapped_w = quantity(&reader, SET_UNCAPPED, UNIT_W, 0);
    if (reader.error) {
        g_propagate_error(error, reader.error);
        return NULL;
    }
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(OF_SIXTY); i++)
        g_string_append_printf(text, "%s%.15g", i ? "," : "", uncapped_w * OF_SIXTY[i] / 60);
    return g_string_free(text, FALSE);
}

static void read_caps(Reader *reader, gboolean wants_choice)
{
    CapChoices *caps = &reader->scenario->caps;
    caps->base_w = quantity(reader, SET_BASE_POWER, UNIT_W, 0);
    if ((caps->uncapped_w = quantity(reader, SET_UNCAPPED, UNIT_W, 0)) <= 0)
        reject(reader, SET_UNCAPPED, "is not above zero");
    g_autofree char *defaults = wants_choice ? setup_default_caps(reader->words, NULL) : NULL;
    const char *given = word(reader, SET_CAPS);
    g_auto(GStrv) parts = g_strsplit(given      ? given
                                     : defaults ? defaults
                                                : word(reader, SET_UNCAPPED),
                                     ",", -1);
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(double));
    for (char **part = parts; *part; part++)
        settings_insert(sorted, parse_quantity(reader, SET_CAPS, g_strstrip(*part), UNIT_W));
    caps->n_caps = (int)MIN(sorted->len, SHAPES_MAX_CAPS);
    for (int i = 0; i < caps->n_caps; i++)
        caps->caps_w[i] = g_array_index(sorted, double, i);
    if (sorted->len > SHAPES_MAX_CAPS || caps->caps_w[0] < caps->uncapped_w / 100)
        reject(reader, SET_CAPS, "is not up to 32 caps of at least 1% of --uncapped");
}

static void read_policy(Reader *reader, json_t *labels)
{
    static const char *const POLICIES[] = {"fcfs", "easy", "uniform", "power-easy", "parm", NULL};
    static const PlannerKind KINDS[] = {PLANNER_FCFS, PLANNER_EASY, PLANNER_EASY, PLANNER_EASY,
                                        PLANNER_PARM};
    static const char *const MODES[] = {"none", "moldable", "malleable", "rigid", NULL};
    static const char *const OBJECTIVES[] = {"response", "paper", NULL};
    Scenario *scenario = reader->scenario;
    Planner *planner = &scenario->planner;
    int policy = choice(reader, SET_POLICY, POLICIES);
    ResizeMode resize = choice(reader, SET_RESIZE, MODES) % 3;
    *planner = planner_default(KINDS[policy]);
    planner->objective = choice(reader, SET_OBJECTIVE, OBJECTIVES);
    planner->alpha = number(reader, SET_ALPHA, 0, 5, FALSE);
    if ((planner->patience_s = quantity(reader, SET_PATIENCE, UNIT_S, planner->patience_s)) <= 0)
        reject(reader, SET_PATIENCE, "is not above zero");
    planner->resize.min_interval_s = quantity(reader, SET_RESIZE_INTERVAL, UNIT_S, 0);
    planner->resize.node_bytes = quantity(reader, SET_NODE_MEMORY, UNIT_BYTE, 0);
    if ((planner->resize.link_bytes_per_s = quantity(reader, SET_LINK_RATE, UNIT_BYTE, 0)) <= 0)
        reject(reader, SET_LINK_RATE, "is not above zero");
    scenario->plan_every_s = quantity(reader, SET_PLAN_EVERY, UNIT_S, 0);
    if (!reader->error && !says(reader, SET_FREQ_POLICY, "none"))
        policy_parse(&scenario->frequency, word(reader, SET_FREQ_POLICY),
                     word(reader, SET_MAX_SLOWDOWN), &reader->error);
    read_caps(reader, planner->kind == PLANNER_PARM || says(reader, SET_POLICY, "power-easy") ||
                          scenario->frequency.kind != POLICY_NONE);

    json_object_set_new(labels, "policy", json_string(POLICIES[policy]));
    if (planner->kind == PLANNER_PARM) {
        scenario->resize = resize;
        gboolean is_papers = planner->objective == OBJECTIVE_PAPER;
        json_object_set_new(labels, "resize", json_string(MODES[resize]));
        json_object_set_new(labels, "objective", json_string(OBJECTIVES[planner->objective]));
        json_object_set_new(labels, is_papers ? "alpha" : "patience_s",
                            json_real(is_papers ? planner->alpha : planner->patience_s));
    }
    if (scenario->resize == RESIZE_MALLEABLE)
        json_object_set_new(labels, "resize_interval_s", json_real(planner->resize.min_interval_s));
    json_t *caps = json_array();
    for (int i = 0; i < scenario->caps.n_caps; i++)
        json_array_append_new(caps, json_real(scenario->caps.caps_w[i]));
    json_object_set_new(labels, "caps_w", caps);
    if (scenario->frequency.kind != POLICY_NONE) {
        json_object_set_new(labels, "freq_policy",
                            json_string(policy_name(scenario->frequency.kind)));
        json_object_set_new(labels, "max_slowdown", json_real(scenario->frequency.max_slowdown));
    }
}

static double first_submit_s(const Reader *reader)
{
    return g_array_index(reader->log->jobs, LoggedJob, 0).submit_s;
}

/* Ties the simulation's time to the calendar. The offset from UTC is that of the first day. */
static void read_calendar(Reader *reader)
{
    const JobLog *log = reader->log;
    Scenario *scenario = reader->scenario;
    scenario->arrival_scale = number(reader, SET_ARRIVAL_SCALE, 0, 1000, FALSE);
    gboolean has_date = word(reader, SET_START) || !isnan(log->origin_s);
    g_autoptr(GTimeZone) zone =
        reader->reading->timezone || !log->zone ? NULL : date_zone_new(log->zone, NULL);
    if (reader->error ||
        (!zone && !(zone = date_zone_new(reader->reading->timezone, &reader->error))))
        return;
    double start_s = first_submit_s(reader) + (isnan(log->origin_s) ? MONDAY_S : log->origin_s);
    Date date;
    if (word(reader, SET_START)) {
        if (date_parse(word(reader, SET_START), ORDER_UNKNOWN, &date) && !date.is_ambiguous)
            start_s = (double)date_series_next(&(DateSeries){zone}, &date) / 1e9;
        else
            reject(reader, SET_START, "is not a date like 2024-01-31 or 2024-01-31T14:00");
    }
    scenario->unix_s = start_s - first_submit_s(reader) * scenario->arrival_scale;
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, (gint64)start_s);
    scenario->utc_offset_s = has_date ? g_time_zone_get_offset(zone, interval) : 0;
}

/* Its times are dates, or seconds from the first job's arrival. */
static GArray *read_budget_table(Reader *reader)
{
    const char *const columns[] = {"time_s|time|start_s|start|date|timestamp",
                                   "budget_w|budget|power_w|power", NULL};
    TableOptions options = *reader->reading;
    options.columns = columns;
    g_autoptr(Table) table = table_open(word(reader, SET_BUDGET), &options, &reader->error);
    int time = 0, power = 0;
    if (!table || !table_require(table, columns[0], &time, &reader->error) ||
        !table_require(table, columns[1], &power, &reader->error))
        return NULL;
    const Scenario *scenario = reader->scenario;
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(BudgetStep));
    while (table_next(table)) {
        BudgetStep step = {0, table_quantity(table, power, UNIT_W, "W")};
        if (table_number_or_text(table, time) < LOG_UNIX_TIMES_FROM_S)
            step.from_s = first_submit_s(reader) * scenario->arrival_scale +
                          table_quantity(table, time, UNIT_S, "s");
        else
            step.from_s = (double)table_time_ns(table, time) / 1e9 - scenario->unix_s;
        if (!(step.power_w >= 0) || table_is_missing(table, time))
            table_reject(table, -1, "needs a time and a budget that is not negative");
        g_array_append_val(steps, step);
    }
    if (table_finish(table, &reader->error) && steps->len == 0)
        reject(reader, SET_BUDGET, "has no rows");
    budget_sort(steps);
    return steps;
}

gboolean setup_is_schedule(const char *budget)
{
    return strchr(budget, '=') || (g_file_test(budget, G_FILE_TEST_EXISTS) &&
                                   !quantity_parse("", budget, UNIT_W, &(double){0}, NULL));
}

/* The total is the budget and the storage together. */
static void move_from_storage(Reader *reader, GArray *steps, json_t *labels)
{
    double percent = quantity(reader, SET_TO_COMPUTE, UNIT_PERCENT, 0);
    double storage_w = quantity(reader, SET_STORAGE_POWER, UNIT_W, 0);
    for (guint i = 0; i < steps->len && percent > 0; i++) {
        double *power_w = &g_array_index(steps, BudgetStep, i).power_w;
        double moved_w = percent / 100 * (*power_w + storage_w);
        if (!(moved_w <= storage_w + 1e-6))
            reject(reader, SET_TO_COMPUTE,
                   "of --budget and --storage-power together is more than --storage-power");
        *power_w += moved_w;
    }
    if (word(reader, SET_TO_COMPUTE))
        json_object_set_new(labels, "to_compute_percent", json_real(percent));
}

static void read_budget(Reader *reader, Setup *setup)
{
    const char *text = word(reader, SET_BUDGET);
    Budget *budget = &setup->scenario.site.budget;
    if (!setup_is_schedule(text)) {
        BudgetStep step = {0, says(reader, SET_BUDGET, "none")
                                  ? INFINITY
                                  : quantity(reader, SET_BUDGET, UNIT_W, 0)};
        setup->steps = g_array_append_val(g_array_new(FALSE, FALSE, sizeof step), step);
    } else if (g_file_test(text, G_FILE_TEST_EXISTS)) {
        setup->steps = read_budget_table(reader);
    } else {
        setup->steps = budget_parse_daily("--budget", text, &reader->error);
        budget->period_s = DAY_S;
        for (guint i = 0; setup->steps && i < setup->steps->len; i++)
            g_array_index(setup->steps, BudgetStep, i).from_s -=
                round(setup->scenario.unix_s + setup->scenario.utc_offset_s);
    }
    if (reader->error)
        return;
    move_from_storage(reader, setup->steps, setup->labels);
    budget->steps = (BudgetStep *)setup->steps->data;
    budget->n_steps = (int)setup->steps->len;
    json_object_set_new(setup->labels, budget->n_steps == 1 ? "budget_w" : "budget",
                        budget->n_steps == 1 ? json_real(budget->steps->power_w) : json_text(text));
}

static void read_machine(Reader *reader, json_t *labels)
{
    Site *site = &reader->scenario->site;
    site->base_w = reader->scenario->caps.base_w;
    site->idle_w = quantity(reader, SET_IDLE_POWER, UNIT_W, site->base_w);
    double least_w = site->base_w + reader->scenario->caps.caps_w[0];
    double lowest_w = budget_lowest_w(&site->budget);
    if (site->idle_w > least_w)
        reject(reader, SET_IDLE_POWER, "is more than a busy node counts at the lowest cap");
    if (says(reader, SET_NODES, "fill")) {
        site->nodes = (int)CLAMP(lowest_w / least_w + 1e-9, 1, MOST_NODES);
        if (isinf(lowest_w))
            reject(reader, SET_NODES, "needs a --budget");
    } else {
        site->nodes = says(reader, SET_NODES, "log")
                          ? reader->log->nodes
                          : (int)number(reader, SET_NODES, 1, MOST_NODES, TRUE);
    }
    if (!reader->error && site->nodes * site->idle_w > lowest_w + PLAN_SLACK_W)
        error_input(&reader->error,
                    "a budget of %.10g W cannot be held: %d idle nodes at %g W draw %.10g W",
                    lowest_w, site->nodes, site->idle_w, site->nodes * site->idle_w);
    json_object_set_new(labels, "nodes", json_integer(site->nodes));
    json_object_set_new(labels, "base_power_w", json_real(site->base_w));
    json_object_set_new(labels, "idle_power_w", json_real(site->idle_w));
}

static void read_sleep(Reader *reader, json_t *labels)
{
    Scenario *scenario = reader->scenario;
    SleepPolicy *sleep = &scenario->sleep;
    sleep->idle_s = INFINITY;
    if (says(reader, SET_SLEEP_AFTER, "never"))
        return;
    sleep->idle_s = quantity(reader, SET_SLEEP_AFTER, UNIT_S, 0);
    sleep->n_warm = (int)number(reader, SET_WARM_NODES, 0, MOST_NODES, TRUE);
    sleep->min_cycle_s = quantity(reader, SET_MIN_CYCLE, UNIT_S, 0);
    sleep->safe_s = quantity(reader, SET_SAFE_PERIOD, UNIT_S, 0);
    scenario->wake_s = quantity(reader, SET_WAKE_TIME, UNIT_S, 0);
    scenario->sleep_w = quantity(reader, SET_SLEEP_POWER, UNIT_W, scenario->site.idle_w / 10);
    scenario->site.start_delay_s = sleep->min_cycle_s + scenario->wake_s + sleep->safe_s;
    if (scenario->sleep_w > scenario->site.idle_w)
        reject(reader, SET_SLEEP_POWER, "is more than an idle node draws");
    if (!reader->error && word(reader, SET_SLEEP_WINDOW))
        sleep_parse_windows(sleep, "--sleep-window", word(reader, SET_SLEEP_WINDOW),
                            &reader->error);
    json_object_set_new(labels, "sleep_after_s", json_real(sleep->idle_s));
    json_object_set_new(labels, "warm_nodes", json_integer(sleep->n_warm));
    json_object_set_new(labels, "wake_time_s", json_real(scenario->wake_s));
}

gboolean setup_read(Setup *setup, const char *const *words, const JobLog *log,
                    const TableOptions *reading, GError **error)
{
    *setup = (Setup){.labels = json_object()};
    Scenario *scenario = &setup->scenario;
    Reader reader = {words, log, reading, scenario};
    read_policy(&reader, setup->labels);
    read_calendar(&reader);
    if (!reader.error)
        read_budget(&reader, setup);
    read_machine(&reader, setup->labels);
    read_sleep(&reader, setup->labels);
    scenario->seed = (guint32)number(&reader, SET_SEED, 0, G_MAXUINT32, TRUE);
    json_object_set_new(setup->labels, "arrival_scale", json_real(scenario->arrival_scale));
    json_object_set_new(setup->labels, "seed", json_integer(scenario->seed));
    if (!reader.error)
        return TRUE;
    g_propagate_error(error, reader.error);
    return FALSE;
}

void setup_clear(Setup *setup)
{
    g_clear_pointer(&setup->steps, g_array_unref);
    json_decref(setup->labels);
}
