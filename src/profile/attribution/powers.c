#include "profile/attribution/powers.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "model/fit/nnls.h"

/* Before any data, a state's power is taken to be the mean, give or take this part of it. */
#define PRIOR_SPREAD 0.45

enum {
    NEIGHBOURS = 4, /* on each side of a window */
    BLOCKS = 32,
};

/* Powers are in units of the mean, and each window is weighted by the inverse of its length. */
typedef struct {
    const Totals *totals;
    guint k, windows;
    double mean;
    double calm;    /* how much of its neighbours' mean is taken from each window, from 0 to 1 */
    double *filter; /* keeps the part of an occupancy that can be trusted */
    double *cycles; /* the directions that were kept although they repeat */
    double *gram, *moment;
    double *scores; /* what each block of windows says against the latest fit */
    double noise;
} Problem;

static double dot(const double *a, const double *b, guint n)
{
    double sum = 0;
    for (guint i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Gives the occupancy between two samples, with the count after it. Returns the time between. */
static double span(const Problem *problem, guint from, guint to, double *row)
{
    const Totals *totals = problem->totals;
    guint k = problem->k;
    double length_s = 0;
    for (guint j = 0; j < k; j++)
        length_s += row[j] = totals->occupied_s[to * k + j] - totals->occupied_s[from * k + j];
    row[k] = (totals->counted[to] - totals->counted[from]) / problem->mean;
    return MAX(length_s, 1e-9);
}

static double neighbourhood(const Problem *problem, guint w, double *row)
{
    return span(problem, MAX(w, NEIGHBOURS) - NEIGHBOURS, MIN(w + 1 + NEIGHBOURS, problem->windows),
                row);
}

/* A window's values with the slow drift taken out, as the fit uses them. */
static double calmed(const Problem *problem, guint w, double *row)
{
    double *around = g_newa(double, problem->k + 1);
    double length_s = span(problem, w, w + 1, row);
    double part = problem->calm * length_s / neighbourhood(problem, w, around);
    for (guint j = 0; j <= problem->k; j++)
        row[j] -= part * around[j];
    return length_s;
}

static void add_outer(double *matrix, guint k, const double *x, const double *y, double weight)
{
    for (guint i = 0; i < k; i++) {
        for (guint j = 0; x[i] != 0 && j < k; j++)
            matrix[i * k + j] += weight * x[i] * y[j];
    }
}

/* The Gram matrix of every stretch of some windows, counting each window once in all. */
static double *stretch_gram(const Problem *problem, guint windows)
{
    guint k = problem->k;
    double *gram = g_new0(double, k *k);
    double *row = g_newa(double, k + 1);
    for (guint end = 1; end < problem->windows + windows; end++) {
        double length_s =
            span(problem, MAX(end, windows) - windows, MIN(end, problem->windows), row);
        add_outer(gram, k, row, row, 1 / (length_s * windows));
    }
    return gram;
}

static double *made_definite(const double *gram, guint k)
{
    double *matrix = memcpy(g_new(double, k *k), gram, k * k * sizeof *gram);
    for (guint i = 0; i < k; i++)
        matrix[i * k + i] += 1e-9 * matrix[i * k + i] + 1e-18;
    return matrix;
}

/* In a regular loop, occupancy varies only with where a sample cuts the loop, and the counter is
 * cut elsewhere: a fit would be sure, and wrong. Such variation cancels over a few windows, while
 * true variation adds up. This finds the directions in which it cancels, and filters them out. */
static void filter_edge_effects(Problem *problem, double window_s)
{
    guint k = problem->k;
    g_autofree double *gram = stretch_gram(problem, 1);
    /* Long enough for a loop that beats slowly against the samples, where there are windows to
     * spare. */
    guint stretch = CLAMP(problem->windows / (8 * k), 16, 128);
    g_autofree double *vectors = stretch_gram(problem, stretch);
    g_autofree double *metric = made_definite(gram, k);
    double *kept = g_newa(double, k), *image = g_newa(double, k);
    for (guint i = 0; i < k; i++)
        problem->filter[i * k + i] = 1;
    if (LAPACKE_dsygv(LAPACK_COL_MAJOR, 1, 'V', 'U', k, vectors, k, metric, k, kept) != 0)
        return;

    /* A swing that is large beside the error in placing an update is real even if it cancels. */
    double resolved_s = MIN(0.12e-3 * pow(window_s / 1e-3, 0.7), 1e-3);
    for (guint d = 0; d < k; d++) {
        const double *vector = vectors + d * k;
        double size = 0;
        for (guint i = 0; i < k; i++) {
            image[i] = dot(gram + i * k, vector, k);
            size += fabs(image[i]);
        }
        double swing_s = size * sqrt(window_s / problem->windows) / 2;
        if (kept[d] * stretch < 0.35 && swing_s < resolved_s)
            add_outer(problem->filter, k, image, vector, -1);
        else if (kept[d] * stretch < 0.35)
            memcpy(problem->cycles + d * k, image, k * sizeof *image);
    }
}

/* Replaces each row of a matrix with its filtered self. */
static void filter_rows(const Problem *problem, double *matrix, guint rows)
{
    guint k = problem->k;
    double *row = g_newa(double, k);
    for (guint i = 0; i < rows; i++) {
        memcpy(row, matrix + i * k, k * sizeof *row);
        for (guint j = 0; j < k; j++)
            matrix[i * k + j] = dot(problem->filter + j * k, row, k);
    }
}

static void build_equations(Problem *problem)
{
    guint k = problem->k;
    double *gram = memset(problem->gram, 0, k * k * sizeof *gram);
    double *row = g_newa(double, k + 1);
    memset(problem->moment, 0, k * sizeof *row);
    for (guint w = 0; w < problem->windows; w++) {
        double length_s = calmed(problem, w, row);
        add_outer(gram, k, row, row, 1 / length_s);
        for (guint j = 0; j < k; j++)
            problem->moment[j] += row[j] * row[k] / length_s;
    }
    filter_rows(problem, problem->moment, 1);
    filter_rows(problem, gram, k);
    for (guint i = 0; i < k; i++) {
        for (guint j = 0; j < i; j++) {
            double below = gram[i * k + j];
            gram[i * k + j] = gram[j * k + i];
            gram[j * k + i] = below;
        }
    }
    filter_rows(problem, gram, k);
}

/* Power also drifts with heat and with what else runs. The more of the residual is slow, the more
 * the fit compares each window with its neighbours only, as in a random-effects model. */
static double calm_for(const Problem *problem, const double *power)
{
    guint k = problem->k;
    double *row = g_newa(double, k + 1);
    double slow = 0, fast = 0;
    for (guint w = 0; w < problem->windows; w++) {
        double around_s = neighbourhood(problem, w, row);
        double around = (row[k] - dot(row, power, k)) / around_s;
        double length_s = span(problem, w, w + 1, row);
        slow += around * around * around_s;
        fast += pow((row[k] - dot(row, power, k)) / length_s - around, 2) * length_s;
    }
    return problem->windows > 4 * NEIGHBOURS && slow > fast ? 1 - sqrt(fast / slow) : 0;
}

/* Sets the scores and the noise from the residuals of a fit. */
static void score(Problem *problem, const double *power, double doubt)
{
    guint k = problem->k;
    double *row = g_newa(double, k + 1);
    double squares = 0;
    memset(problem->scores, 0, BLOCKS * k * sizeof *row);
    for (guint w = 0; w < problem->windows; w++) {
        double length_s = calmed(problem, w, row);
        double residual = row[k] - dot(row, power, k);
        squares += residual * residual / length_s;
        for (guint j = 0; j < k; j++)
            problem->scores[w * BLOCKS / problem->windows * k + j] += row[j] * residual / length_s;
    }
    filter_rows(problem, problem->scores, BLOCKS);
    /* A few windows can always be fitted well, so the noise estimate adds four imaginary ones
     * with the error `doubt`. */
    problem->noise = (squares + 4 * doubt) / (MAX(problem->windows, k) - k + 4);
}

/* Minimizes the squares plus the prior's pull towards `centre`. */
static void solve(const Problem *problem, const double *moment, const double *centre, double *power)
{
    guint k = problem->k;
    double pull = problem->noise / (PRIOR_SPREAD * PRIOR_SPREAD);
    g_autofree double *matrix = made_definite(problem->gram, k);
    double *right = g_newa(double, k);
    for (guint i = 0; i < k; i++) {
        matrix[i * k + i] += pull;
        right[i] = moment[i] + pull * centre[i];
    }
    nnls_solve(k, matrix, right, power);
}

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Refits with the prior's centre drawn afresh and with noise like the residuals: partly
 * independent, and partly as whole blocks had it. Where the occupancy repeats, so do the errors,
 * and more windows do not average them out. */
static void draw_powers(const Problem *problem, Powers *powers)
{
    guint k = problem->k;
    g_autofree double *axes = made_definite(problem->gram, k);
    double *lengths = g_newa(double, k), *shaken = g_newa(double, k), *centre = g_newa(double, k);
    gboolean has_axes = LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'U', k, axes, k, lengths) == 0;

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint d = 0; d < ATTRIBUTION_DRAWS; d++) {
        for (guint i = 0; i < k; i++) {
            centre[i] = 1 + PRIOR_SPREAD * normal(random);
            shaken[i] = problem->moment[i];
        }
        for (guint axis = 0; has_axes && axis < k; axis++) {
            double weight = 0.8 * sqrt(problem->noise * MAX(lengths[axis], 0)) * normal(random);
            double repeated = 0.7 * sqrt(problem->noise * problem->windows) * normal(random);
            for (guint i = 0; i < k; i++)
                shaken[i] += weight * axes[axis * k + i] + repeated * problem->cycles[axis * k + i];
        }
        for (guint block = 0; block < BLOCKS; block++) {
            double weight = 0.7 * normal(random);
            for (guint i = 0; i < k; i++)
                shaken[i] += weight * problem->scores[block * k + i];
        }
        solve(problem, shaken, centre, powers->draws[d]);
    }
}

static Powers *powers_new(guint k)
{
    Powers *powers = g_new(Powers, 1);
    powers->power = g_new0(double, (ATTRIBUTION_DRAWS + 1) * k);
    for (guint d = 0; d < ATTRIBUTION_DRAWS; d++)
        powers->draws[d] = powers->power + (d + 1) * k;
    powers->is_unknown = g_new0(gboolean, k);
    return powers;
}

void powers_free(Powers *powers)
{
    g_free(powers->power);
    g_free(powers->is_unknown);
    g_free(powers);
}

Powers *powers_fit(const Totals *totals)
{
    guint k = totals->columns, windows = totals->n - 1;
    g_autofree double *filter = g_new0(double, k *k);
    g_autofree double *cycles = g_new0(double, k *k);
    g_autofree double *gram = g_new(double, k *k);
    g_autofree double *scores = g_new(double, BLOCKS *k);
    double *moment = g_newa(double, k), *ones = g_newa(double, k + 1);
    Problem problem = {.totals = totals,
                       .k = k,
                       .windows = windows,
                       .mean = 1,
                       .calm = 0,
                       .filter = filter,
                       .cycles = cycles,
                       .gram = gram,
                       .moment = moment,
                       .scores = scores};
    double span_s = span(&problem, 0, windows, ones);
    problem.mean = ones[k] > 0 ? ones[k] / span_s : 1;
    for (guint i = 0; i < k; i++)
        ones[i] = 1;
    filter_edge_effects(&problem, span_s / windows);

    Powers *powers = powers_new(k);
    double doubt = pow(windows < 4 * k ? 0.1 : 0.02, 2) * span_s / windows;
    problem.noise = doubt;
    for (int round = 0; round < 3; round++) {
        problem.calm = round ? calm_for(&problem, powers->power) : 0;
        build_equations(&problem);
        if (round)
            score(&problem, powers->power, doubt);
        solve(&problem, moment, ones, powers->power);
    }
    draw_powers(&problem, powers);

    for (guint i = 0; i < k; i++) {
        double squares = 0;
        for (guint d = 0; d < ATTRIBUTION_DRAWS; d++)
            squares += pow(powers->draws[d][i] - powers->power[i], 2);
        powers->is_unknown[i] = sqrt(squares / ATTRIBUTION_DRAWS) > 0.4 * PRIOR_SPREAD;
    }
    for (guint i = 0; i < (ATTRIBUTION_DRAWS + 1) * k; i++)
        powers->power[i] *= problem.mean;
    return powers;
}
