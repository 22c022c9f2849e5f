/* Whole searches in virtual time: a formula stands in for the program. */
#include "check.h"

#include "job/tune/result.h"
#include "job/tune/template.h"
#include "job/tune/trial.h"
#include "job/tune/values.h"

typedef struct {
    double time_s, energy_j;
    gboolean fails;
} Figures;

/* `nth` counts the executions at that point. An unset variable is 0. */
typedef Figures Program(double x, double y, int nth);

typedef struct {
    Program *program;
    double noise;
    guint32 seed;
    TuneSpec spec;
    GRand *random;
    json_t *counts;
} Lab;

static double noisy(const Lab *lab, double value)
{
    return value * (1 + lab->noise * sqrt(3) * g_rand_double_range(lab->random, -1, 1));
}

static json_t *try_point(void *data, GridPoint point, const char *role,
                         G_GNUC_UNUSED double timeout_s, JobLimits limits,
                         G_GNUC_UNUSED int planned)
{
    Lab *lab = data;
    json_t *settings = space_settings(lab->spec.space, point);
    g_autofree char *key = json_dumps(settings, 0);
    int nth = (int)json_get_number(lab->counts, key);
    json_object_set_new(lab->counts, key, json_integer(nth + 1));
    Figures figures = lab->program(g_ascii_strtod(json_get_string(settings, "X", ""), NULL),
                                   g_ascii_strtod(json_get_string(settings, "Y", ""), NULL), nth);
    double part = fmin(1, fmin(limits.time_s / figures.time_s, limits.energy_j / figures.energy_j));
    const char *outcome = figures.fails ? OUTCOME_FAILED : part < 1 ? OUTCOME_STOPPED : OUTCOME_OK;
    return json_pack("{sI ss so ss sf sf}", "point", (json_int_t)point, "role", role, "settings",
                     settings, "outcome", outcome, "time_s", noisy(lab, part * figures.time_s),
                     "energy_j", noisy(lab, part * figures.energy_j));
}

/* X is a parameter, whose default is its first value. Y is a variable, whose default is unset. */
static json_t *conduct(Lab lab, const char *xs, const char *ys)
{
    g_auto(TuneSpec) spec = lab.spec;
    g_autoptr(GRand) random = g_rand_new_with_seed(lab.seed);
    g_autoptr(json_t) counts = json_object();
    g_autoptr(json_t) x = values_parse("X", xs, FALSE, NULL),
                      y = values_parse("Y", ys, FALSE, NULL);
    g_unsetenv("Y");
    spec.space = space_new();
    spec.notes = json_array();
    spec.command = g_strsplit("app {X}", " ", -1);
    spec.max_slowdown = spec.max_slowdown > 0 ? spec.max_slowdown : INFINITY;
    g_assert_true(space_add_values(spec.space, VARIABLE_PARAM, "X", x, NULL) &&
                  space_add_values(spec.space, VARIABLE_ENV, "Y", y, NULL));
    lab = (Lab){lab.program, lab.noise, lab.seed, spec, random, counts};
    g_auto(Study) study = {&spec, lab.seed + 1, try_point, &lab};
    study_run(&study);
    return result_new(&study, "id");
}

static const char *line_of(const json_t *result)
{
    return json_get_string(result, "line", "");
}

static const char *verdict_of(const json_t *result)
{
    return json_get_string(json_object_get(result, "confirmation"), "verdict", "none");
}

static int count_trials(const json_t *result, const char *key, const char *value)
{
    const json_t *trials = json_object_get(result, "trials");
    int n = 0;
    for (size_t i = 0; i < json_array_size(trials); i++)
        n += trial_has(json_array_get(trials, i), key, value);
    return n;
}

/* The least energy is at 7 and 3, and the least time at the highest X. */
static Figures bowl(double x, double y, G_GNUC_UNUSED int nth)
{
    return (Figures){100 / x + fabs(y - 3), 100 * exp(0.04 * pow(x - 7, 2) + 0.06 * pow(y - 3, 2))};
}

static void each_goal_finds_its_own_best(void)
{
    g_autoptr(json_t) frugal = conduct((Lab){bowl, 0.005, .spec.runs = 36}, "1..12", "1..8");
    g_assert_cmpstr(line_of(frugal), ==, "env Y=3 app 7");
    g_assert_cmpstr(verdict_of(frugal), ==, "less");
    assert_close(json_get_number(json_object_get(frugal, "confirmation"), "change_percent"),
                 100 * expm1(-0.04 * 36 - 0.06 * 9), 0.01);
    g_assert_cmpint(count_trials(frugal, "outcome", OUTCOME_STOPPED), >, 0);

    g_autoptr(json_t) fast =
        conduct((Lab){bowl, .spec = {.goal = GOAL_TIME, .runs = 36}}, "1..12", "1..8");
    g_assert_cmpstr(line_of(fast), ==, "env Y=3 app 12");
    g_autoptr(json_t) both =
        conduct((Lab){bowl, .spec = {.goal = GOAL_EDP, .runs = 36}}, "1..12", "1..8");
    g_assert_cmpstr(line_of(both), ==, "env Y=3 app 8");
}

static void the_runs_are_never_exceeded(void)
{
    for (int runs = 1; runs <= 30; runs++) {
        TuneSpec spec = {.runs = runs,
                         .method = runs % 3 ? METHOD_RANDOM : METHOD_GUIDED,
                         .job.openmp = runs % 2};
        g_autoptr(json_t) result =
            conduct((Lab){bowl, 0.02, runs, spec}, runs % 4 ? "1..12" : "1,2", "1..3");
        g_assert_cmpint(json_array_size(json_object_get(result, "trials")), <=, runs);
        g_assert_cmpstr(line_of(result), !=, "");
    }
}

static Figures flat(G_GNUC_UNUSED double x, G_GNUC_UNUSED double y, G_GNUC_UNUSED int nth)
{
    return (Figures){10, 100};
}

static void the_luckiest_of_many_is_no_gain(void)
{
    int n_claims = 0;
    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(json_t) result = conduct(
            (Lab){flat, 0.05, seed, {.method = METHOD_RANDOM, .runs = 36}}, "1..12", "1..8");
        n_claims += strcmp(verdict_of(result), "less") == 0;
    }
    g_assert_cmpint(n_claims, <=, 3);
}

/* The lower X, the less it uses. 1 always fails, 2 only when confirmed, and 3 then slows down. */
static Figures treacherous(double x, G_GNUC_UNUSED double y, int nth)
{
    return (Figures){x == 3 && nth > 0 ? 20 : 10, 10 * x, x == 1 || (x == 2 && nth > 1)};
}

static void a_winner_that_fails_or_slows_makes_way(void)
{
    TuneSpec spec = {.method = METHOD_GRID, .repeats = 1, .max_slowdown = 0.1};
    g_autoptr(json_t) result = conduct((Lab){treacherous, .spec = spec}, "9,1..5", "");
    g_assert_cmpstr(line_of(result), ==, "app 4");
    g_assert_cmpstr(verdict_of(result), ==, "less");
}

static Figures trade(double x, G_GNUC_UNUSED double y, G_GNUC_UNUSED int nth)
{
    return (Figures){100 + 4 * x, 100 - 2 * x};
}

static void the_slowdown_is_kept(void)
{
    g_autoptr(json_t) result =
        conduct((Lab){trade, .spec = {.runs = 24, .max_slowdown = 0.22}}, "0..30", "");
    g_assert_cmpstr(line_of(result), ==, "app 5");
}

static Figures product(double x, double y, G_GNUC_UNUSED int nth)
{
    return (Figures){10 - x, (x == 2 ? 50 : 100) * (1 + y / 10)};
}

static void a_better_default_is_kept(void)
{
    g_autoptr(json_t) result = conduct((Lab){product, .spec.runs = 20}, "1", "2,4");
    g_assert_cmpstr(line_of(result), ==, "app 1");
    g_assert_cmpstr(verdict_of(result), ==, "more");
}

static void a_grid_gives_effects_features_and_the_front(void)
{
    g_autoptr(json_t) result = conduct(
        (Lab){product, 1e-4, .spec = {.method = METHOD_GRID, .repeats = 2}}, "1..3", ",1..3");
    g_assert_cmpint(count_trials(result, "role", ROLE_SEARCH) +
                        count_trials(result, "role", ROLE_DEFAULT),
                    ==, 24);
    const json_t *effects = json_object_get(result, "effects"),
                 *points = json_object_get(result, "points");
    g_assert_cmpstr(json_get_string(json_array_get(effects, 0), "level", ""), ==, "X=2");
    assert_close(json_get_number(json_array_get(effects, 0), "change_percent"), -50, 0.001);
    assert_close(json_get_number(json_array_get(effects, 1), "change_percent"), 30, 0.001);
    g_assert_true(json_is_false(json_object_get(json_array_get(effects, 4), "stands_out")));

    const json_t *commonest =
        json_array_get(json_object_get(json_object_get(result, "frequent"), "best"), 0);
    g_assert_cmpstr(json_get_string(commonest, "level", ""), ==, "X=2");
    assert_close(json_get_number(commonest, "percent"), 100, 0);
    for (size_t i = 0; i < json_array_size(points); i++) {
        gboolean is_beaten = FALSE;
        for (size_t j = 0; j < i; j++)
            is_beaten |= json_get_number(json_array_get(points, j), "energy_j") <=
                         json_get_number(json_array_get(points, i), "energy_j");
        g_assert_cmpint(json_is_true(json_object_get(json_array_get(points, i), "is_pareto")), ==,
                        !is_beaten);
    }
}

static void a_guided_search_is_no_fair_sample(void)
{
    g_autoptr(json_t) result = conduct((Lab){trade, .spec.runs = 20}, "0..9", "1..9");
    g_assert_null(json_object_get(result, "frequent"));
}

static void a_script_gets_any_value_whole(void)
{
    static const char *const pieces[] = {"'", "\"", "$(echo no)", "`",   "\\", " ",
                                         "*", ";",  "\n",         "{X}", "é"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Space) space = space_new();
    g_assert_true(space_add(space, VARIABLE_PARAM, "X", json_pack("[{ss}]", "X", ""), NULL));
    g_autofree char *script =
        template_script("printf %s/ {X} \"'{X}\" '\"{X}' \\'{X} \"${X}\" {Z}", space);
    for (int i = 0; i < 20; i++) {
        g_autoptr(GString) value = g_string_new(NULL);
        for (int j = 0; j < 5; j++)
            g_string_append(value, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        const char *v = value->str;
        g_autofree char *variable = g_strconcat("X=", v, NULL), *output = NULL;
        g_autofree char *expected = g_strdup_printf("%s/'%s/\"%s/'%s/%s/{Z}/", v, v, v, v, v);
        g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", script, NULL}, (char *[]){variable, NULL}, 0,
                     NULL, NULL, &output, NULL, NULL, NULL);
        g_assert_cmpstr(output, ==, expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(each_goal_finds_its_own_best);
    ADD_TEST(the_runs_are_never_exceeded);
    ADD_TEST(the_luckiest_of_many_is_no_gain);
    ADD_TEST(a_winner_that_fails_or_slows_makes_way);
    ADD_TEST(the_slowdown_is_kept);
    ADD_TEST(a_better_default_is_kept);
    ADD_TEST(a_grid_gives_effects_features_and_the_front);
    ADD_TEST(a_guided_search_is_no_fair_sample);
    ADD_TEST(a_script_gets_any_value_whole);
    return g_test_run();
}
