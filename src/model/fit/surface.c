#include "model/fit/surface.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/stats.h"

#define N_DRAWS 8

/* Sampling the hyperparameters takes about this many multiplications, whatever the size. */
#define WALK_EFFORT 8e6
#define MAX_STEPS_PER_DRAW 120

#define USUAL_NOISE 0.025
#define LEAST_SPREAD 0.02

/* The hyperparameters. Each axis has a strength and a length after these. */
enum {
    NOISE,
    INTERACTION,
    PER_AXIS,
    MAX_PARAMETERS = PER_AXIS + 2 * GRID_MAX_AXES
};

typedef struct {
    double scores[MAX_PARAMETERS]; /* how many deviations each lies from its prior's middle */
    double noise, interaction;
    double *factors; /* for each axis, and each distance along it */
    double *cholesky, *weights;
    double log_posterior;
} Draw;

struct Surface {
    const Axis *axes;
    const GridLevels *places;
    int n_axes, n;
    int offsets[GRID_MAX_AXES + 1]; /* into a draw's factors */
    double middle, spread, *values;
    Draw draws[N_DRAWS];
};

static double matern(double distance)
{
    double r = sqrt(5) * distance;
    return (1 + r + r * r / 3) * exp(-r);
}

static void set_factors(const Surface *surface, Draw *draw)
{
    draw->noise = pow(USUAL_NOISE * exp(0.9 * draw->scores[NOISE]) / surface->spread, 2) + 1e-8;
    draw->interaction = 0.15 * exp(1.3 * draw->scores[INTERACTION]);
    for (int a = 0; a < surface->n_axes; a++) {
        const Axis *axis = &surface->axes[a];
        const double *scores = &draw->scores[PER_AXIS + 2 * a];
        double strength = (axis->is_ordered ? 4.0 : 0.6) / surface->n_axes * exp(1.5 * scores[0]);
        double length = 0.9 * exp(0.5 * scores[1]) * MAX(axis->n_levels - 1, 1);
        for (int gap = 0; gap < axis->n_levels; gap++)
            draw->factors[surface->offsets[a] + gap] =
                1 + draw->interaction * strength * (axis->is_ordered ? matern(gap / length) : !gap);
    }
}

static double covariance(const Surface *surface, const Draw *draw, const GridLevels *a,
                         const GridLevels *b)
{
    double product = 1;
    for (int i = 0; i < surface->n_axes; i++)
        product *= draw->factors[surface->offsets[i] + abs(a->levels[i] - b->levels[i])];
    return 1 + (product - 1) / draw->interaction;
}

/* Solves with the Cholesky factor in place, and returns the solution's squared length. */
static double whiten(const Draw *draw, double *vector, int n)
{
    double squares = 0;
    for (int i = 0; i < n; i++) {
        const double *row = &draw->cholesky[(size_t)i * n];
        double rest = vector[i];
        for (int j = 0; j < i; j++)
            rest -= row[j] * vector[j];
        vector[i] = rest / row[i];
        squares += vector[i] * vector[i];
    }
    return squares;
}

static void condition(const Surface *surface, Draw *draw)
{
    int n = surface->n;
    set_factors(surface, draw);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            draw->cholesky[i * n + j] =
                covariance(surface, draw, &surface->places[i], &surface->places[j]) +
                (i == j ? draw->noise : 0);
    }
    draw->log_posterior = -INFINITY;
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, draw->cholesky, n) != 0)
        return;
    memcpy(draw->weights, surface->values, n * sizeof(double));
    draw->log_posterior = -whiten(draw, draw->weights, n) / 2;
    for (int i = 0; i < n; i++)
        draw->log_posterior -= log(draw->cholesky[i * n + i]);
    for (int i = 0; i < PER_AXIS + 2 * surface->n_axes; i++)
        draw->log_posterior -= draw->scores[i] * draw->scores[i] / 2;
}

/* Metropolis steps, one hyperparameter at a time, from where `from` stands. */
static void walk(const Surface *surface, Draw *draw, const Draw *from, int steps, GRand *random)
{
    memmove(draw->scores, from->scores, sizeof draw->scores);
    double standing = from->log_posterior;
    for (int step = 0; step < steps; step++) {
        double *score = &draw->scores[g_rand_int_range(random, 0, PER_AXIS + 2 * surface->n_axes)];
        double before = *score;
        *score += g_rand_double_range(random, -2, 2);
        condition(surface, draw);
        if (log(g_rand_double(random)) < draw->log_posterior - standing)
            standing = draw->log_posterior;
        else
            *score = before;
    }
    condition(surface, draw);
}

Surface *surface_fit(const Axis *axes, int n_axes, const GridLevels *places, const double *values,
                     int n, GRand *random)
{
    Surface *surface = g_new(Surface, 1);
    MeanInterval all = stats_mean_interval(values, n);
    *surface = (Surface){.axes = axes,
                         .places = places,
                         .n_axes = n_axes,
                         .n = n,
                         .middle = all.mean,
                         .spread = fmax(all.stddev, LEAST_SPREAD),
                         .values = g_new(double, n)};
    for (int i = 0; i < n; i++)
        surface->values[i] = (values[i] - surface->middle) / surface->spread;
    for (int a = 0; a < n_axes; a++)
        surface->offsets[a + 1] = surface->offsets[a] + axes[a].n_levels;

    double step_effort = (double)n * n * (n / 6.0 + n_axes) + 20.0 * surface->offsets[n_axes];
    int steps = (int)fmin(MAX_STEPS_PER_DRAW, WALK_EFFORT / N_DRAWS / step_effort + 1);
    for (int d = 0; d < N_DRAWS; d++) {
        Draw *draw = &surface->draws[d];
        draw->factors = g_new(double, surface->offsets[n_axes]);
        draw->cholesky = g_new0(double, (size_t)n *n);
        draw->weights = g_new0(double, n);
        if (d == 0)
            condition(surface, draw);
        walk(surface, draw, d ? draw - 1 : draw, d ? steps : 2 * steps, random);
    }
    return surface;
}

void surface_free(Surface *surface)
{
    for (int d = 0; d < N_DRAWS; d++) {
        g_free(surface->draws[d].factors);
        g_free(surface->draws[d].cholesky);
        g_free(surface->draws[d].weights);
    }
    g_free(surface->values);
    g_free(surface);
}

Posterior surface_at(const Surface *surface, const GridLevels *place)
{
    double *likeness = g_newa(double, surface->n), sum = 0, squares = 0;
    for (const Draw *draw = surface->draws; draw < surface->draws + N_DRAWS; draw++) {
        for (int i = 0; i < surface->n; i++)
            likeness[i] = covariance(surface, draw, place, &surface->places[i]);
        double mean = 0, explained = whiten(draw, likeness, surface->n);
        for (int i = 0; i < surface->n; i++)
            mean += likeness[i] * draw->weights[i];
        sum += mean / N_DRAWS;
        squares += (mean * mean + covariance(surface, draw, place, place) - explained) / N_DRAWS;
    }
    return (Posterior){surface->middle + surface->spread * sum,
                       surface->spread * sqrt(fmax(squares - sum * sum, 1e-12))};
}
