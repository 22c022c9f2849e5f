#include "model/fit/search.h"

#include <math.h>

#define N_OPENING 5        /* space-filling trials before the model is used */
#define MAX_MODELLED 64    /* findings in the model; of more, the best and the latest */
#define MAX_REPEATS 3      /* of one point */
#define SAMPLE_EFFORT 4e5  /* random candidates, times the square of the findings */
#define MAX_SAMPLED 1000   /* candidates */
#define MAX_NEIGHBOURS 16  /* along one axis */
#define N_CLIMBS 3         /* from the most promising candidate to a better neighbour */
#define STOPPED_EXCESS 0.2 /* how much more a stopped trial is taken to cost, as a logarithm */

struct Search {
    const Axis *axes;
    int n_axes;
    guint32 seed;
    double limit_s;
    GArray *findings;
};

/* What the findings say about all points. */
typedef struct {
    const Search *search;
    GRand *random;
    GridLevels places[MAX_MODELLED];
    int n;
    Surface *cost, *time;
    GridPoint best;
    double best_cost;
} SearchModel;

typedef struct {
    int n_exact, n_spoiled;
    gboolean has_failed;
    double time_s; /* the sum of the exact ones */
} PointHistory;

typedef struct {
    GridPoint point;
    double acquisition;
} SearchCandidate;

Search *search_new(const Axis *axes, int n_axes, guint32 seed)
{
    Search *search = g_new(Search, 1);
    *search = (Search){.axes = axes,
                       .n_axes = n_axes,
                       .seed = seed,
                       .limit_s = INFINITY,
                       .findings = g_array_new(FALSE, FALSE, sizeof(Finding))};
    return search;
}

void search_free(Search *search)
{
    g_array_unref(search->findings);
    g_free(search);
}

void search_limit_time(Search *search, double time_s)
{
    search->limit_s = time_s;
}

void search_tell(Search *search, Finding finding)
{
    g_array_append_val(search->findings, finding);
}

static const Finding *finding_at(const Search *search, guint i)
{
    return &g_array_index(search->findings, Finding, i);
}

static GridLevels place_of(const Search *search, GridPoint point)
{
    return grid_place(search->axes, search->n_axes, point);
}

static PointHistory history_of(const Search *search, GridPoint point)
{
    PointHistory history = {0};
    for (guint i = 0; i < search->findings->len; i++) {
        const Finding *finding = finding_at(search, i);
        if (finding->point != point)
            continue;
        history.has_failed |= finding->kind == FINDING_FAILED;
        history.n_spoiled += finding->kind != FINDING_EXACT;
        history.n_exact += finding->kind == FINDING_EXACT;
        history.time_s += finding->kind == FINDING_EXACT ? finding->time_s : 0;
    }
    return history;
}

static gboolean can_win(const Search *search, GridPoint point)
{
    PointHistory history = history_of(search, point);
    return history.n_exact > 0 && !history.has_failed &&
           history.time_s <= search->limit_s * history.n_exact;
}

static int by_merit(gconstpointer a, gconstpointer b, gpointer search)
{
    const Finding *x = a, *y = b;
    double limit_s = ((const Search *)search)->limit_s;
    int x_rank = 2 * (int)x->kind + (x->time_s > limit_s);
    int y_rank = 2 * (int)y->kind + (y->time_s > limit_s);
    return x_rank != y_rank ? x_rank - y_rank : (x->cost > y->cost) - (x->cost < y->cost);
}

/* A failure counts as worse than any result so far, which keeps the search away from similar
 * points. */
static Surface *fit(SearchModel *model, const Finding *findings, gboolean of_time)
{
    double values[MAX_MODELLED], worst = -INFINITY;
    for (int i = 0; i < model->n; i++) {
        values[i] = log(fmax(of_time ? findings[i].time_s : findings[i].cost, 1e-12)) +
                    (findings[i].kind == FINDING_AT_LEAST ? STOPPED_EXCESS : 0);
        if (findings[i].kind != FINDING_FAILED)
            worst = fmax(worst, values[i]);
    }
    for (int i = 0; i < model->n; i++) {
        if (findings[i].kind == FINDING_FAILED)
            values[i] = isfinite(worst) ? worst + STOPPED_EXCESS : 0;
    }
    return surface_fit(model->search->axes, model->search->n_axes, model->places, values, model->n,
                       model->random);
}

static void model_fit(SearchModel *model)
{
    const Search *search = model->search;
    guint n = search->findings->len;
    g_autoptr(GArray) kept =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Finding)), search->findings->data, n);
    if (n > MAX_MODELLED) {
        g_array_set_size(kept, n - MAX_MODELLED / 2);
        g_array_sort_with_data(kept, by_merit, (gpointer)search);
        g_array_set_size(kept, MAX_MODELLED / 2);
        g_array_append_vals(kept, finding_at(search, n - MAX_MODELLED / 2), MAX_MODELLED / 2);
    }
    const Finding *findings = &g_array_index(kept, Finding, 0);
    model->n = (int)kept->len;
    for (int i = 0; i < model->n; i++)
        model->places[i] = place_of(search, findings[i].point);
    model->cost = fit(model, findings, FALSE);
    model->time = isfinite(search->limit_s) ? fit(model, findings, TRUE) : NULL;

    for (int i = 0; i < model->n; i++) {
        double cost = surface_at(model->cost, &model->places[i]).mean;
        if (cost < model->best_cost && can_win(search, findings[i].point)) {
            model->best = findings[i].point;
            model->best_cost = cost;
        }
    }
}

static SearchModel model_start(const Search *search)
{
    GRand *random = g_rand_new_with_seed_array((guint32[]){search->seed, search->findings->len}, 2);
    return (SearchModel){
        .search = search, .random = random, .best = NO_POINT, .best_cost = INFINITY};
}

static void model_clear(SearchModel *model)
{
    g_rand_free(model->random);
    g_clear_pointer(&model->cost, surface_free);
    g_clear_pointer(&model->time, surface_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SearchModel, model_clear)

static double normal_below(double z)
{
    return erfc(-z / G_SQRT2) / 2;
}

/* How far a place lies from all that were tried, axis by axis. */
static double novelty(const Search *search, const GridLevels *place)
{
    double crowding = 0;
    for (guint i = 0; i < search->findings->len; i++) {
        GridLevels other = place_of(search, finding_at(search, i)->point);
        double shared = 0;
        for (int a = 0; a < search->n_axes; a++) {
            const Axis *axis = &search->axes[a];
            int gap = abs(place->levels[a] - other.levels[a]);
            shared += axis->is_ordered ? fmax(0, 1 - 3.0 * gap / axis->n_levels) : !gap;
        }
        crowding += shared * (1 + shared);
    }
    return 1 / (1 + crowding);
}

/* The expected improvement, times the chance of meeting the time limit. Uncertainty counts for less
 * as the trials run out, since there is then no time to exploit what exploring finds. */
static double acquisition(const SearchModel *model, const GridLevels *place, int left)
{
    if (!model->cost)
        return novelty(model->search, place);
    double chance = 1;
    if (model->time) {
        Posterior time = surface_at(model->time, place);
        chance = normal_below((log(model->search->limit_s) - time.mean) / time.deviation);
    }
    Posterior cost = surface_at(model->cost, place);
    if (model->best == NO_POINT)
        return chance * cost.deviation;
    double deviation = cost.deviation * fmin(1, 0.4 + 0.06 * left);
    double z = (model->best_cost - cost.mean) / deviation;
    return chance * deviation * (z * normal_below(z) + exp(-z * z / 2) / sqrt(2 * G_PI));
}

/* A point is only repeated where no new one is left. */
static void consider(const SearchModel *model, GridPoint point, int left,
                     SearchCandidate *best_candidate)
{
    PointHistory history = history_of(model->search, point);
    if (history.n_spoiled > 0 || history.n_exact >= MAX_REPEATS)
        return;
    GridLevels place = place_of(model->search, point);
    double value = acquisition(model, &place, left);
    if (history.n_exact > 0)
        value = -1 / (1 + value);
    if (value > best_candidate->acquisition)
        *best_candidate = (SearchCandidate){point, value};
}

static void consider_neighbours(const SearchModel *model, GridPoint point, int left,
                                SearchCandidate *best_candidate)
{
    const Search *search = model->search;
    for (int a = 0; a < search->n_axes && point != NO_POINT; a++) {
        GridLevels place = place_of(search, point);
        int first = MAX(0, place.levels[a] - MAX_NEIGHBOURS / 2);
        int end = MIN(search->axes[a].n_levels, first + MAX_NEIGHBOURS);
        for (place.levels[a] = first; place.levels[a] < end; place.levels[a]++)
            consider(model, grid_point(search->axes, search->n_axes, &place), left, best_candidate);
    }
}

GridPoint search_next(const Search *search, int left)
{
    g_auto(SearchModel) model = model_start(search);
    if (search->findings->len >= N_OPENING)
        model_fit(&model);

    SearchCandidate best_candidate = {NO_POINT, -INFINITY};
    GridPoint size = grid_size(search->axes, search->n_axes);
    int n_sampled = (int)fmin(MAX_SAMPLED, SAMPLE_EFFORT / (1 + model.n * model.n));
    gboolean is_small = size <= MAX(n_sampled, 2 * (GridPoint)search->findings->len);
    GridPoint start = grid_random_point(search->axes, search->n_axes, model.random);
    for (GridPoint i = 0; i < (is_small ? size : n_sampled); i++)
        consider(&model,
                 is_small ? (start + i) % size
                          : grid_random_point(search->axes, search->n_axes, model.random),
                 left, &best_candidate);
    if (is_small || !model.cost)
        return best_candidate.point;
    consider_neighbours(&model, model.best, left, &best_candidate);
    for (int i = 0; i < N_CLIMBS; i++)
        consider_neighbours(&model, best_candidate.point, left, &best_candidate);
    return best_candidate.point;
}

GridPoint search_best(const Search *search)
{
    g_auto(SearchModel) model = model_start(search);
    if (search->findings->len > 0)
        model_fit(&model);
    return model.best;
}
