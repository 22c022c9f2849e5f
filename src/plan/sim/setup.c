#include "plan/sim/setup.h"

#include <math.h>

#include "base/error.h"
#include "plan/sim/setup_reader.h"

#define MOST_NODES 1000000000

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
    [SET_PATIENCE] = {"patience", "TIME,...",
                      "For parm: the least wait after which a job goes first (default: 32h)"},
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
    [SET_GROW_TIME] = {"grow-time", "TIME", "How long a job that grows waits for its new nodes",
                       "72.73s"},
    [SET_RESTART_TIME] = {"restart-time", "TIME",
                          "What every resize costs besides, as by checkpoint and requeue", "0s"},
    [SET_LEAST_SIZE] = {"least-size", "P%",
                        "The part of its nodes that a job can do with (default: drawn)"},
    [SET_PLAN_EVERY] = {"plan-every", "TIME", "The least time between two decisions", "0s"},
    [SET_START] = {"start", "DATE", "When the first job arrives (default: as the log says)"},
};

char *setup_default_caps(const char *const *words, GError **error)
{
    static const double OF_SIXTY[] = {30, 33, 36, 44, 50, 60};
    SetupReader reader = {.words = words};
    double uncapped_w = reader_quantity(&reader, SET_UNCAPPED, UNIT_W, 0);
    if (reader.error) {
        g_propagate_error(error, reader.error);
        return NULL;
    }
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(OF_SIXTY); i++)
        g_string_append_printf(text, "%s%.15g", i ? "," : "", uncapped_w * OF_SIXTY[i] / 60);
    return g_string_free(text, FALSE);
}

static void read_caps(SetupReader *reader, gboolean wants_choice)
{
    CapChoices *caps = &reader->scenario->caps;
    caps->base_w = reader_quantity(reader, SET_BASE_POWER, UNIT_W, 0);
    if ((caps->uncapped_w = reader_quantity(reader, SET_UNCAPPED, UNIT_W, 0)) <= 0)
        reader_reject(reader, SET_UNCAPPED, "is not above zero");
    g_autofree char *defaults = wants_choice ? setup_default_caps(reader->words, NULL) : NULL;
    const char *given = reader_word(reader, SET_CAPS);
    g_auto(GStrv) parts = g_strsplit(given      ? given
                                     : defaults ? defaults
                                                : reader_word(reader, SET_UNCAPPED),
                                     ",", -1);
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(double));
    for (char **part = parts; *part; part++)
        settings_insert(sorted, reader_quantity_in(reader, SET_CAPS, g_strstrip(*part), UNIT_W));
    caps->n_caps = (int)MIN(sorted->len, SHAPES_MAX_CAPS);
    for (int i = 0; i < caps->n_caps; i++)
        caps->caps_w[i] = g_array_index(sorted, double, i);
    if (sorted->len > SHAPES_MAX_CAPS || caps->caps_w[0] < caps->uncapped_w / 100)
        reader_reject(reader, SET_CAPS, "is not up to 32 caps of at least 1% of --uncapped");
}

static void read_policy(SetupReader *reader, json_t *labels)
{
    static const char *const POLICIES[] = {"fcfs", "easy", "uniform", "power-easy", "parm", NULL};
    static const PlannerKind KINDS[] = {PLANNER_FCFS, PLANNER_EASY, PLANNER_EASY, PLANNER_EASY,
                                        PLANNER_PARM};
    static const char *const MODES[] = {"none", "moldable", "malleable", "rigid", NULL};
    static const char *const OBJECTIVES[] = {"response", "paper", NULL};
    Scenario *scenario = reader->scenario;
    Planner *planner = &scenario->planner;
    int policy = reader_choice(reader, SET_POLICY, POLICIES);
    ResizeMode resize = reader_choice(reader, SET_RESIZE, MODES) % 3;
    *planner = planner_default(KINDS[policy]);
    planner->objective = reader_choice(reader, SET_OBJECTIVE, OBJECTIVES);
    planner->alpha = reader_number(reader, SET_ALPHA, 0, 5, FALSE);
    if ((planner->patience_s =
             reader_quantity(reader, SET_PATIENCE, UNIT_S, planner->patience_s)) <= 0)
        reader_reject(reader, SET_PATIENCE, "is not above zero");
    planner->resize.min_interval_s = reader_quantity(reader, SET_RESIZE_INTERVAL, UNIT_S, 0);
    planner->resize.node_bytes = reader_quantity(reader, SET_NODE_MEMORY, UNIT_BYTE, 0);
    if ((planner->resize.link_bytes_per_s = reader_quantity(reader, SET_LINK_RATE, UNIT_BYTE, 0)) <=
        0)
        reader_reject(reader, SET_LINK_RATE, "is not above zero");
    scenario->restart_s = reader_quantity(reader, SET_RESTART_TIME, UNIT_S, 0);
    planner->resize.boot_s = reader_quantity(reader, SET_GROW_TIME, UNIT_S, 0);
    if ((scenario->least_size = reader_quantity(reader, SET_LEAST_SIZE, UNIT_PERCENT, 0) / 100) > 1)
        reader_reject(reader, SET_LEAST_SIZE, "is over 100%");
    scenario->plan_every_s = reader_quantity(reader, SET_PLAN_EVERY, UNIT_S, 0);
    if (!reader->error && !reader_says(reader, SET_FREQ_POLICY, "none"))
        policy_parse(&scenario->frequency, reader_word(reader, SET_FREQ_POLICY),
                     reader_word(reader, SET_MAX_SLOWDOWN), &reader->error);
    read_caps(reader, planner->kind == PLANNER_PARM ||
                          reader_says(reader, SET_POLICY, "power-easy") ||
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

static void read_machine(SetupReader *reader, json_t *labels)
{
    Site *site = &reader->scenario->site;
    site->base_w = reader->scenario->caps.base_w;
    site->idle_w = reader_quantity(reader, SET_IDLE_POWER, UNIT_W, site->base_w);
    double least_w = site->base_w + reader->scenario->caps.caps_w[0];
    double lowest_w = budget_lowest_w(&site->budget);
    if (site->idle_w > least_w)
        reader_reject(reader, SET_IDLE_POWER, "is more than a busy node counts at the lowest cap");
    if (reader_says(reader, SET_NODES, "fill")) {
        site->nodes = (int)CLAMP(lowest_w / least_w + 1e-9, 1, MOST_NODES);
        if (isinf(lowest_w))
            reader_reject(reader, SET_NODES, "needs a --budget");
    } else {
        site->nodes = reader_says(reader, SET_NODES, "log")
                          ? reader->log->nodes
                          : (int)reader_number(reader, SET_NODES, 1, MOST_NODES, TRUE);
    }
    if (!reader->error && site->nodes * site->idle_w > lowest_w + PLAN_SLACK_W)
        error_input(&reader->error,
                    "a budget of %.10g W cannot be held: %d idle nodes at %g W draw %.10g W",
                    lowest_w, site->nodes, site->idle_w, site->nodes * site->idle_w);
    json_object_set_new(labels, "nodes", json_integer(site->nodes));
    json_object_set_new(labels, "base_power_w", json_real(site->base_w));
    json_object_set_new(labels, "idle_power_w", json_real(site->idle_w));
}

static void read_sleep(SetupReader *reader, json_t *labels)
{
    Scenario *scenario = reader->scenario;
    SleepPolicy *sleep = &scenario->sleep;
    sleep->idle_s = INFINITY;
    if (reader_says(reader, SET_SLEEP_AFTER, "never"))
        return;
    sleep->idle_s = reader_quantity(reader, SET_SLEEP_AFTER, UNIT_S, 0);
    sleep->n_warm = (int)reader_number(reader, SET_WARM_NODES, 0, MOST_NODES, TRUE);
    sleep->min_cycle_s = reader_quantity(reader, SET_MIN_CYCLE, UNIT_S, 0);
    sleep->safe_s = reader_quantity(reader, SET_SAFE_PERIOD, UNIT_S, 0);
    scenario->wake_s = reader_quantity(reader, SET_WAKE_TIME, UNIT_S, 0);
    scenario->sleep_w =
        reader_quantity(reader, SET_SLEEP_POWER, UNIT_W, scenario->site.idle_w / 10);
    scenario->site.start_delay_s = sleep->min_cycle_s + scenario->wake_s + sleep->safe_s;
    if (scenario->sleep_w > scenario->site.idle_w)
        reader_reject(reader, SET_SLEEP_POWER, "is more than an idle node draws");
    if (!reader->error && reader_word(reader, SET_SLEEP_WINDOW))
        sleep_parse_windows(sleep, "--sleep-window", reader_word(reader, SET_SLEEP_WINDOW),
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
    SetupReader reader = {.words = words, .log = log, .reading = reading, .scenario = scenario};
    read_policy(&reader, setup->labels);
    setup_read_calendar(&reader);
    if (!reader.error)
        setup_read_budget(&reader, setup);
    read_machine(&reader, setup->labels);
    read_sleep(&reader, setup->labels);
    scenario->seed = (guint32)reader_number(&reader, SET_SEED, 0, G_MAXUINT32, TRUE);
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
