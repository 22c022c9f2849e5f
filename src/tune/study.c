#include "tune/study.h"

#include <math.h>

#include "fit/search.h"
#include "tune/trial.h"

#define HOPELESS 1.5 /* times the leader's cost, or the longest time allowed */
#define GRACE_S 0.5  /* in which a cold start could look hopeless */

/* A trial has hung after this many times the slowest so far, or twice the CPUs, which is what one
 * thread in place of all could cost. */
#define HUNG 20
#define LEAST_TIMEOUT_S 10

#define MAX_PAIRS 6
#define GRID_PAIRS 5
#define MAX_DUELS 3
#define N_PROFILES 2
#define RUNS_WORTH_PROFILES 20

static const JobLimits NO_LIMITS = {INFINITY, GRACE_S, INFINITY, INFINITY};

typedef struct {
    Study *study;
    const Brief *brief;
    Search *search;
    GRand *random;
    int budget, planned; /* executions: the most, and the likely number */
    int n_pairs, n_profiles;
    gboolean has_ended;
} Course;

static int runs_left(const Course *course)
{
    return course->has_ended ? 0 : course->budget - (int)json_array_size(course->study->trials);
}

static double timeout_s(const Course *course)
{
    double slowest_s = course->study->standings.slowest_s;
    if (course->brief->timeout_s > 0)
        return course->brief->timeout_s;
    if (slowest_s == 0 || course->brief->has_rows)
        return INFINITY;
    return fmax(LEAST_TIMEOUT_S, slowest_s * MAX(HUNG, 2 * g_get_num_processors()));
}

static void tell_search(Course *course, const json_t *trial)
{
    double time_s = json_get_number(trial, "time_s");
    FindingKind kind = trial_is_ok(trial)                             ? FINDING_EXACT
                       : trial_has(trial, "outcome", OUTCOME_STOPPED) ? FINDING_AT_LEAST
                                                                      : FINDING_FAILED;
    if (trial_point(trial) != POINT_AS_IS)
        search_tell(course->search,
                    (Finding){trial_point(trial),
                              brief_cost(course->brief, json_get_number(trial, "energy_j"), time_s),
                              time_s, kind});
}

/* Returns the trial if it was ok. */
static const json_t *attempt(Course *course, GridPoint point, const char *role, JobLimits limits)
{
    Study *study = course->study;
    if (runs_left(course) <= 0)
        return NULL;
    json_t *trial =
        study->try(study->data, point, role, timeout_s(course), limits, course->planned);
    if ((course->has_ended = json_array_append_new(study->trials, trial) != 0))
        return NULL;
    standings_add(&study->standings, course->brief, trial);
    if (!trial_has(trial, "role", ROLE_PROFILE) || !trial_is_ok(trial))
        tell_search(course, trial);
    return trial_is_ok(trial) ? trial : NULL;
}

/* With no default that works, a slowdown counts from the fastest. */
static double longest_allowed_s(const Course *course)
{
    const Standings *standings = &course->study->standings;
    const Standing *reference = standings_find(standings, course->study->reference);
    g_autoptr(GPtrArray) fastest = standings_by_time(standings);
    if (!standing_is_sound(reference))
        reference = fastest->len ? fastest->pdata[0] : NULL;
    return reference && isfinite(course->brief->max_slowdown)
               ? reference->time_s * (1 + course->brief->max_slowdown)
               : INFINITY;
}

static gboolean can_win(const Standing *standing, double longest_s)
{
    return standing_is_sound(standing) && !standing->is_too_slow && standing->time_s <= longest_s;
}

/* The lowest cost on the grid so far. */
static const Standing *leader(const Course *course)
{
    g_autoptr(GPtrArray) ranked = standings_by_cost(&course->study->standings);
    double longest_s = longest_allowed_s(course);
    for (guint i = 0; i < ranked->len; i++) {
        const Standing *standing = ranked->pdata[i];
        if (standing->point != POINT_AS_IS && can_win(standing, longest_s))
            return standing;
    }
    return NULL;
}

/* A repeat is never cut short, since one slow run would then rule out a good point. */
static JobLimits hopeless_beyond(const Course *course, GridPoint point)
{
    JobLimits limits = NO_LIMITS;
    const Standing *best = leader(course);
    if (standings_find(&course->study->standings, point))
        return limits;
    double *const by_goal[] = {&limits.energy_j, &limits.time_s, &limits.edp_j_s};
    *by_goal[course->brief->goal] = best ? HOPELESS * best->cost : INFINITY;
    limits.time_s = fmax(GRACE_S, fmin(limits.time_s, HOPELESS * longest_allowed_s(course)));
    return limits;
}

static void try_default(Course *course)
{
    const Space *space = course->brief->space;
    GridPoint as_is = space_default(space),
              first = grid_point(space->axes, space->n_axes, &space->first);
    course->study->reference = as_is;
    if (!attempt(course, as_is, ROLE_DEFAULT, NO_LIMITS) && first != as_is &&
        attempt(course, first, ROLE_DEFAULT, NO_LIMITS))
        course->study->reference = first;
}

static void explore_guided(Course *course, int n_reserved)
{
    for (int left; (left = runs_left(course) - n_reserved) > 0;) {
        search_limit_time(course->search, longest_allowed_s(course));
        GridPoint point = search_next(course->search, left);
        if (point == NO_POINT)
            return;
        attempt(course, point, ROLE_SEARCH, hopeless_beyond(course, point));
    }
}

static void explore_at_random(Course *course, int n_reserved)
{
    const Space *space = course->brief->space;
    const Standings *standings = &course->study->standings;
    GridPoint n_points = space_size(space) + (space_default(space) == POINT_AS_IS);
    while (runs_left(course) > n_reserved && standings->all->len < n_points) {
        GridPoint point = grid_random_point(space->axes, space->n_axes, course->random);
        if (!standings_find(standings, point))
            attempt(course, point, ROLE_SEARCH, NO_LIMITS);
    }
}

/* Each round has an order of its own, so that drift in the machine favours no setting. */
static void explore_grid(Course *course)
{
    int size = (int)space_size(course->brief->space);
    g_autofree int *order = g_new(int, size);
    for (int i = 0; i < size; i++)
        order[i] = i;
    for (int round = 0; round < course->brief->repeats; round++) {
        for (int left = size; left > 0; left--) {
            int pick = g_rand_int_range(course->random, 0, left), point = order[pick];
            order[pick] = order[left - 1];
            order[left - 1] = point;
            const Standing *standing = standings_find(&course->study->standings, point);
            if (!standing || (!standing->is_out && standing->n_ok <= round))
                attempt(course, point, ROLE_SEARCH, NO_LIMITS);
        }
    }
}

static GridPoint pick_winner(const Course *course)
{
    const Standing *standing = NULL;
    if (course->brief->method == METHOD_GUIDED) {
        search_limit_time(course->search, longest_allowed_s(course));
        standing = standings_find(&course->study->standings, search_best(course->search));
    }
    if (!can_win(standing, longest_allowed_s(course)))
        standing = leader(course);
    return standing ? standing->point : NO_POINT;
}

/* Of no pairs if it could not be finished. */
static Duel hold_duel(Course *course, GridPoint winner)
{
    enum {
        COST,
        ENERGY,
        TIME,
        N_FIGURES
    };
    double figures[N_FIGURES][2][MAX_PAIRS];
    const GridPoint sides[] = {course->study->reference, winner};
    int n_pairs = MIN(course->n_pairs, (runs_left(course) - course->n_profiles) / 2);
    if (n_pairs < 2)
        return (Duel){winner};
    for (int i = 0, side = 0; i < 2 * n_pairs; i++) {
        side = i % 2 ? !side : g_rand_boolean(course->random);
        const json_t *trial = attempt(course, sides[side], ROLE_CONFIRM, NO_LIMITS);
        if (!trial)
            return (Duel){winner};
        double energy_j = figures[ENERGY][side][i / 2] = json_get_number(trial, "energy_j");
        double time_s = figures[TIME][side][i / 2] = json_get_number(trial, "time_s");
        figures[COST][side][i / 2] = brief_cost(course->brief, energy_j, time_s);
    }
    Change changes[N_FIGURES];
    for (int f = 0; f < N_FIGURES; f++)
        changes[f] = change_between(figures[f][0], n_pairs, figures[f][1], n_pairs, 1);
    return (Duel){winner, n_pairs, changes[COST], changes[ENERGY], changes[TIME]};
}

/* A winner that fails or turns out too slow makes way for the next. */
static void confirm(Course *course)
{
    Study *study = course->study;
    const Standing *reference = standings_find(&study->standings, study->reference);
    Standing *winner = NULL;
    for (int round = 0;; round++) {
        study->duel = (Duel){NO_POINT};
        winner = standings_find(&study->standings, pick_winner(course));
        if (!winner || winner == reference || !standing_is_sound(reference) || round == MAX_DUELS)
            break;
        study->duel = hold_duel(course, winner->point);
        winner->is_too_slow =
            study->duel.n_pairs && study->duel.time.change > course->brief->max_slowdown;
        if (!winner->is_out && !winner->is_too_slow)
            break;
    }
    gboolean keeps_default =
        standing_is_sound(reference) &&
        (!winner || (study->duel.n_pairs ? study->duel.cost.verdict == VERDICT_MORE
                                         : winner->cost > reference->cost));
    study->advised = keeps_default ? study->reference : winner ? winner->point : NO_POINT;
    study->best = study->advised == POINT_AS_IS && winner ? winner->point : study->advised;
}

const Standing *study_worst(const Study *study)
{
    g_autoptr(GPtrArray) ranked = standings_by_cost(&study->standings);
    return ranked->len ? ranked->pdata[ranked->len - 1] : NULL;
}

static void take_profiles(Course *course)
{
    Study *study = course->study;
    const Standing *worst = study_worst(study);
    if (!course->n_profiles || study->best == NO_POINT || worst->point == study->best)
        return;
    course->n_profiles = 0;
    attempt(course, study->best, ROLE_PROFILE, NO_LIMITS);
    attempt(course, worst->point, ROLE_PROFILE, NO_LIMITS);
    if (standings_find(&study->standings, study->best)->is_out)
        confirm(course);
}

/* A small budget goes on exploring first. */
static void divide_budget(Course *course)
{
    const Brief *brief = course->brief;
    int runs = brief->runs, as_is = space_default(brief->space) == POINT_AS_IS;
    GridPoint size = space_size(brief->space);
    gboolean is_grid = brief->method == METHOD_GRID;
    course->n_profiles =
        brief->job.openmp && (is_grid || runs >= RUNS_WORTH_PROFILES) ? N_PROFILES : 0;
    if (is_grid) {
        course->n_pairs = GRID_PAIRS;
        course->planned = (int)size * brief->repeats + as_is + 2 * GRID_PAIRS + course->n_profiles;
        course->budget = G_MAXINT;
        return;
    }
    GridPoint spare_pairs = (runs - course->n_profiles - size - as_is) / 2;
    course->n_pairs = runs >= 21 ? MIN(runs / 7, MAX_PAIRS) : runs >= 14 ? 2 : 0;
    if (spare_pairs >= 2)
        course->n_pairs = (int)MIN(spare_pairs, MAX(course->n_pairs, GRID_PAIRS));
    course->budget = course->planned = runs;
}

void study_conduct(Study *study)
{
    const Brief *brief = study->brief;
    g_autoptr(Search) search = search_new(brief->space->axes, brief->space->n_axes, study->seed);
    g_autoptr(GRand) random = g_rand_new_with_seed(study->seed);
    Course course = {study, brief, search, random};
    study->trials = json_array();
    study->standings = standings_new();
    divide_budget(&course);

    try_default(&course);
    gboolean has_default = standing_is_sound(standings_find(&study->standings, study->reference));
    int n_reserved = 2 * course.n_pairs * has_default + course.n_profiles;
    if (brief->method == METHOD_GRID)
        explore_grid(&course);
    else if (brief->method == METHOD_RANDOM)
        explore_at_random(&course, n_reserved);
    else
        explore_guided(&course, n_reserved);

    course.planned = (int)json_array_size(study->trials) + n_reserved;
    confirm(&course);
    take_profiles(&course);
    study->is_complete = !course.has_ended;
}

void study_clear(Study *study)
{
    standings_clear(&study->standings);
    json_decref(study->trials);
}
