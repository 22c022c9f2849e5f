#include "job/tune/study.h"

#include <math.h>

#include "job/tune/trial.h"
#include "model/fit/search.h"

#define HOPELESS 1.5 /* times the leader's cost, or the longest time allowed */
#define GRACE_S 0.5  /* in which a cold start could look hopeless */

/* A trial counts as hung after this many times the slowest trial so far. The factor is at least
 * twice the number of CPUs, since one thread in place of all can be that slow. */
#define HUNG 20
#define LEAST_TIMEOUT_S 10

#define MAX_PAIRS 6
#define GRID_PAIRS 5
#define MAX_DUELS 3
#define N_PROFILES 2
#define RUNS_WORTH_PROFILES 20

static const JobLimits NO_LIMITS = {
    .time_s = INFINITY, .grace_s = GRACE_S, .energy_j = INFINITY, .edp_j_s = INFINITY};

typedef struct {
    Study *study;
    const TuneSpec *spec;
    Search *search;
    GRand *random;
    int budget, planned; /* executions: the most, and the likely number */
    int n_pairs, n_profiles;
    gboolean has_ended;
} StudyState;

static int runs_left(const StudyState *state)
{
    return state->has_ended ? 0 : state->budget - (int)json_array_size(state->study->trials);
}

static double timeout_s(const StudyState *state)
{
    double slowest_s = state->study->scores.slowest_s;
    if (state->spec->timeout_s > 0)
        return state->spec->timeout_s;
    if (slowest_s == 0 || state->spec->has_rows)
        return INFINITY;
    return fmax(LEAST_TIMEOUT_S, slowest_s * MAX(HUNG, 2 * g_get_num_processors()));
}

static void tell_search(StudyState *state, const json_t *trial)
{
    double time_s = json_get_number(trial, "time_s");
    FindingKind kind = trial_is_ok(trial)                             ? FINDING_EXACT
                       : trial_has(trial, "outcome", OUTCOME_STOPPED) ? FINDING_AT_LEAST
                                                                      : FINDING_FAILED;
    if (trial_point(trial) != POINT_AS_IS)
        search_tell(state->search,
                    (Finding){.point = trial_point(trial),
                              .cost = tune_spec_cost(state->spec,
                                                     json_get_number(trial, "energy_j"), time_s),
                              .time_s = time_s,
                              .kind = kind});
}

/* Returns the trial if it was ok. */
static const json_t *attempt(StudyState *state, GridPoint point, const char *role, JobLimits limits)
{
    Study *study = state->study;
    if (runs_left(state) <= 0)
        return NULL;
    json_t *trial = study->try(study->data, point, role, timeout_s(state), limits, state->planned);
    if ((state->has_ended = json_array_append_new(study->trials, trial) != 0))
        return NULL;
    scores_add(&study->scores, state->spec, trial);
    if (!trial_has(trial, "role", ROLE_PROFILE) || !trial_is_ok(trial))
        tell_search(state, trial);
    return trial_is_ok(trial) ? trial : NULL;
}

/* The longest time that --max-slowdown allows. If the default failed, it counts from the fastest
 * point. */
static double longest_allowed_s(const StudyState *state)
{
    const Scores *scores = &state->study->scores;
    const PointScore *reference = scores_find(scores, state->study->reference);
    g_autoptr(GPtrArray) fastest = scores_by_time(scores);
    if (!score_is_sound(reference))
        reference = fastest->len ? fastest->pdata[0] : NULL;
    return reference && isfinite(state->spec->max_slowdown)
               ? reference->time_s * (1 + state->spec->max_slowdown)
               : INFINITY;
}

static gboolean can_win(const PointScore *score, double longest_s)
{
    return score_is_sound(score) && !score->is_too_slow && score->time_s <= longest_s;
}

/* The lowest cost on the grid so far. */
static const PointScore *leader(const StudyState *state)
{
    g_autoptr(GPtrArray) ranked = scores_by_cost(&state->study->scores);
    double longest_s = longest_allowed_s(state);
    for (guint i = 0; i < ranked->len; i++) {
        const PointScore *score = ranked->pdata[i];
        if (score->point != POINT_AS_IS && can_win(score, longest_s))
            return score;
    }
    return NULL;
}

/* A repeat is never cut short, since one slow run would then rule out a good point. */
static JobLimits hopeless_beyond(const StudyState *state, GridPoint point)
{
    JobLimits limits = NO_LIMITS;
    const PointScore *best = leader(state);
    if (scores_find(&state->study->scores, point))
        return limits;
    double *const by_goal[] = {&limits.energy_j, &limits.time_s, &limits.edp_j_s};
    *by_goal[state->spec->goal] = best ? HOPELESS * best->cost : INFINITY;
    limits.time_s = fmax(GRACE_S, fmin(limits.time_s, HOPELESS * longest_allowed_s(state)));
    return limits;
}

static void try_default(StudyState *state)
{
    const Space *space = state->spec->space;
    GridPoint as_is = space_default(space),
              first = grid_point(space->axes, space->n_axes, &space->first);
    state->study->reference = as_is;
    if (!attempt(state, as_is, ROLE_DEFAULT, NO_LIMITS) && first != as_is &&
        attempt(state, first, ROLE_DEFAULT, NO_LIMITS))
        state->study->reference = first;
}

static void explore_guided(StudyState *state, int n_reserved)
{
    for (int left; (left = runs_left(state) - n_reserved) > 0;) {
        search_limit_time(state->search, longest_allowed_s(state));
        GridPoint point = search_next(state->search, left);
        if (point == NO_POINT)
            return;
        attempt(state, point, ROLE_SEARCH, hopeless_beyond(state, point));
    }
}

static void explore_at_random(StudyState *state, int n_reserved)
{
    const Space *space = state->spec->space;
    const Scores *scores = &state->study->scores;
    GridPoint n_points = space_size(space) + (space_default(space) == POINT_AS_IS);
    while (runs_left(state) > n_reserved && scores->all->len < n_points) {
        GridPoint point = grid_random_point(space->axes, space->n_axes, state->random);
        if (!scores_find(scores, point))
            attempt(state, point, ROLE_SEARCH, NO_LIMITS);
    }
}

/* Each round has an order of its own, so that drift in the machine favours no setting. */
static void explore_grid(StudyState *state)
{
    int size = (int)space_size(state->spec->space);
    g_autofree int *order = g_new(int, size);
    for (int i = 0; i < size; i++)
        order[i] = i;
    for (int round = 0; round < state->spec->repeats; round++) {
        for (int left = size; left > 0; left--) {
            int pick = g_rand_int_range(state->random, 0, left), point = order[pick];
            order[pick] = order[left - 1];
            order[left - 1] = point;
            const PointScore *score = scores_find(&state->study->scores, point);
            if (!score || (!score->is_out && score->n_ok <= round))
                attempt(state, point, ROLE_SEARCH, NO_LIMITS);
        }
    }
}

static GridPoint pick_winner(const StudyState *state)
{
    const PointScore *score = NULL;
    if (state->spec->method == METHOD_GUIDED) {
        search_limit_time(state->search, longest_allowed_s(state));
        score = scores_find(&state->study->scores, search_best(state->search));
    }
    if (!can_win(score, longest_allowed_s(state)))
        score = leader(state);
    return score ? score->point : NO_POINT;
}

/* Runs the winner against the default. The result has no pairs if it could not be finished. */
static Confirmation hold_confirmation(StudyState *state, GridPoint winner)
{
    enum {
        COST,
        ENERGY,
        TIME,
        N_FIGURES
    };
    double figures[N_FIGURES][2][MAX_PAIRS];
    const GridPoint sides[] = {state->study->reference, winner};
    int n_pairs = MIN(state->n_pairs, (runs_left(state) - state->n_profiles) / 2);
    if (n_pairs < 2)
        return (Confirmation){.point = winner};
    for (int i = 0, side = 0; i < 2 * n_pairs; i++) {
        side = i % 2 ? !side : g_rand_boolean(state->random);
        const json_t *trial = attempt(state, sides[side], ROLE_CONFIRM, NO_LIMITS);
        if (!trial)
            return (Confirmation){.point = winner};
        double energy_j = figures[ENERGY][side][i / 2] = json_get_number(trial, "energy_j");
        double time_s = figures[TIME][side][i / 2] = json_get_number(trial, "time_s");
        figures[COST][side][i / 2] = tune_spec_cost(state->spec, energy_j, time_s);
    }
    Change changes[N_FIGURES];
    for (int f = 0; f < N_FIGURES; f++)
        changes[f] = change_between(figures[f][0], n_pairs, figures[f][1], n_pairs, 1);
    return (Confirmation){.point = winner,
                          .n_pairs = n_pairs,
                          .cost = changes[COST],
                          .energy = changes[ENERGY],
                          .time = changes[TIME]};
}

/* A winner that fails or turns out too slow makes way for the next. */
static void confirm(StudyState *state)
{
    Study *study = state->study;
    const PointScore *reference = scores_find(&study->scores, study->reference);
    PointScore *winner = NULL;
    for (int round = 0;; round++) {
        study->confirmation = (Confirmation){.point = NO_POINT};
        winner = scores_find(&study->scores, pick_winner(state));
        if (!winner || winner == reference || !score_is_sound(reference) || round == MAX_DUELS)
            break;
        study->confirmation = hold_confirmation(state, winner->point);
        winner->is_too_slow = study->confirmation.n_pairs &&
                              study->confirmation.time.change > state->spec->max_slowdown;
        if (!winner->is_out && !winner->is_too_slow)
            break;
    }
    gboolean keeps_default =
        score_is_sound(reference) &&
        (!winner || (study->confirmation.n_pairs ? study->confirmation.cost.verdict == VERDICT_MORE
                                                 : winner->cost > reference->cost));
    study->advised = keeps_default ? study->reference : winner ? winner->point : NO_POINT;
    study->best = study->advised == POINT_AS_IS && winner ? winner->point : study->advised;
}

const PointScore *study_worst(const Study *study)
{
    g_autoptr(GPtrArray) ranked = scores_by_cost(&study->scores);
    return ranked->len ? ranked->pdata[ranked->len - 1] : NULL;
}

static void take_profiles(StudyState *state)
{
    Study *study = state->study;
    const PointScore *worst = study_worst(study);
    if (!state->n_profiles || study->best == NO_POINT || worst->point == study->best)
        return;
    state->n_profiles = 0;
    attempt(state, study->best, ROLE_PROFILE, NO_LIMITS);
    attempt(state, worst->point, ROLE_PROFILE, NO_LIMITS);
    if (scores_find(&study->scores, study->best)->is_out)
        confirm(state);
}

/* With few runs to spend, exploration comes before confirmation. */
static void divide_budget(StudyState *state)
{
    const TuneSpec *spec = state->spec;
    int runs = spec->runs, as_is = space_default(spec->space) == POINT_AS_IS;
    GridPoint size = space_size(spec->space);
    gboolean is_grid = spec->method == METHOD_GRID;
    state->n_profiles =
        spec->job.openmp && (is_grid || runs >= RUNS_WORTH_PROFILES) ? N_PROFILES : 0;
    if (is_grid) {
        state->n_pairs = GRID_PAIRS;
        state->planned = (int)size * spec->repeats + as_is + 2 * GRID_PAIRS + state->n_profiles;
        state->budget = G_MAXINT;
        return;
    }
    GridPoint spare_pairs = (runs - state->n_profiles - size - as_is) / 2;
    state->n_pairs = runs >= 21 ? MIN(runs / 7, MAX_PAIRS) : runs >= 14 ? 2 : 0;
    if (spare_pairs >= 2)
        state->n_pairs = (int)MIN(spare_pairs, MAX(state->n_pairs, GRID_PAIRS));
    state->budget = state->planned = runs;
}

void study_run(Study *study)
{
    const TuneSpec *spec = study->spec;
    g_autoptr(Search) search = search_new(spec->space->axes, spec->space->n_axes, study->seed);
    g_autoptr(GRand) random = g_rand_new_with_seed(study->seed);
    StudyState state = {.study = study, .spec = spec, .search = search, .random = random};
    study->trials = json_array();
    study->scores = scores_new();
    divide_budget(&state);

    try_default(&state);
    gboolean has_default = score_is_sound(scores_find(&study->scores, study->reference));
    int n_reserved = 2 * state.n_pairs * has_default + state.n_profiles;
    if (spec->method == METHOD_GRID)
        explore_grid(&state);
    else if (spec->method == METHOD_RANDOM)
        explore_at_random(&state, n_reserved);
    else
        explore_guided(&state, n_reserved);

    state.planned = (int)json_array_size(study->trials) + n_reserved;
    confirm(&state);
    take_profiles(&state);
    study->is_complete = !state.has_ended;
}

void study_clear(Study *study)
{
    scores_clear(&study->scores);
    json_decref(study->trials);
}
