#include "attribute/powers.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "attribute/nnls.h"

/* Before any data, a state's power is taken to be the mean, give or take this part of it. */
#define PRIOR_SPREAD 0.45

enum {
    STRETCH = 16, /* windows */
    BLOCKS = 32,
};

/* Powers are in units of the mean, and each window is weighted by the inverse of its length. */
typedef struct {
    const Totals *totals;
    guint k;
    double mean;
    double *gram;
    double *filter; /* keeps the part of a right-hand side that can be trusted */
} Problem;

static double dot(const double *a, const double *b, guint n)
{
    double sum = 0;
    for (guint i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The occupancy between two samples. Returns the time between them. */
static double occupancy(const Totals *totals, guint from, guint to, double *x)
{
    double length_s = 0;
    for (guint j = 0; j < totals->columns; j++) {
        x[j] = totals->occupied_s[to * totals->columns + j] -
               totals->occupied_s[from * totals->columns + j];
        length_s += x[j];
    }
    return MAX(length_s, 1e-9);
}

/* The Gram matrix of every stretch of `windows`, counting each window once in all. */
static double *gram_of(const Totals *totals, guint windows)
{
    guint k = totals->columns, last = totals->n - 1;
    double *gram = g_new0(double, k *k);
    double *x = g_newa(double, k);
    for (guint end = 1; end < last + windows; end++) {
        double length_s = occupancy(totals, MAX(end, windows) - windows, MIN(end, last), x);
        for (guint i = 0; i < k; i++) {
            double weight = x[i] / (length_s * windows);
            for (guint j = 0; weight != 0 && j < k; j++)
                gram[i * k + j] += weight * x[j];
        }
    }
    return gram;
}

/* In a regular loop, occupancy varies only with where a sample cuts the loop, and the counter is
 * cut elsewhere: a fit would be sure, and wrong. Such variation cancels over a few windows, while
 * true variation adds up. This finds the directions in which it cancels, and takes them out. */
static void drop_edge_effects(Problem *problem)
{
    guint k = problem->k, windows = problem->totals->n - 1;
    double *gram = problem->gram;
    g_autofree double *vectors = gram_of(problem->totals, STRETCH);
    g_autofree double *metric = g_new(double, k *k);
    double *kept = g_newa(double, k), *image = g_newa(double, k);
    memcpy(metric, gram, k * k * sizeof *gram);
    for (guint i = 0; i < k; i++) {
        metric[i * k + i] += 1e-9 * gram[i * k + i] + 1e-18;
        problem->filter[i * k + i] = 1;
    }
    if (LAPACKE_dsygv(LAPACK_COL_MAJOR, 1, 'V', 'U', k, vectors, k, metric, k, kept) != 0)
        return;

    double window_s = occupancy(problem->totals, 0, windows, image) / windows;
    memcpy(metric, gram, k * k * sizeof *gram);
    for (guint d = 0; d < k; d++) {
        const double *vector = vectors + d * k;
        double low = INFINITY, high = -INFINITY;
        for (guint i = 0; i < k; i++) {
            image[i] = dot(metric + i * k, vector, k);
            low = image[i] < 0 ? MIN(low, vector[i]) : low;
            high = image[i] > 0 ? MAX(high, vector[i]) : high;
        }
        /* A swing of milliseconds is real even if it cancels: the counter resolves it. */
        double swing_s = sqrt(window_s / windows) / (high - low);
        if (kept[d] * STRETCH > 0.35 || swing_s > 1e-3)
            continue;
        for (guint i = 0; i < k * k; i++) {
            gram[i] -= image[i / k] * image[i % k];
            problem->filter[i] -= image[i / k] * vector[i % k];
        }
    }
}

/* What each block of windows says against `power`. Returns the weighted sum of squares. */
static double score_blocks(const Problem *problem, const double *power, double *scores)
{
    const Totals *totals = problem->totals;
    guint k = problem->k;
    double *x = g_newa(double, k);
    double squares = 0;
    memset(scores, 0, BLOCKS * k * sizeof *scores);
    for (guint w = 0; w + 1 < totals->n; w++) {
        double length_s = occupancy(totals, w, w + 1, x);
        double residual =
            (totals->counted[w + 1] - totals->counted[w]) / problem->mean - dot(x, power, k);
        squares += residual * residual / length_s;
        double *score = scores + w * BLOCKS / totals->n * k;
        for (guint j = 0; j < k; j++)
            score[j] += x[j] * residual / length_s;
    }
    return squares;
}

/* Minimizes the squares plus the prior's pull towards `centre`. */
static void solve(const Problem *problem, const double *moment, double noise, const double *centre,
                  double *power)
{
    guint k = problem->k;
    double pull = noise / (PRIOR_SPREAD * PRIOR_SPREAD);
    g_autofree double *matrix = g_new(double, k *k);
    double *right = g_newa(double, k);
    memcpy(matrix, problem->gram, k * k * sizeof *matrix);
    for (guint i = 0; i < k; i++) {
        matrix[i * k + i] += pull;
        right[i] = dot(problem->filter + i * k, moment, k) + pull * centre[i];
    }
    nnls_solve(k, matrix, right, power);
}

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Refits with the prior's centre drawn afresh and with noise like the residuals: independent, and
 * as whole blocks had it, which covers power that drifts. */
static void draw_powers(const Problem *problem, const double *moment, double noise,
                        const double *scores, Powers *powers)
{
    guint k = problem->k;
    g_autofree double *root = gram_of(problem->totals, 1);
    for (guint i = 0; i < k; i++)
        root[i * k + i] += 1e-9 * root[i * k + i] + 1e-18;
    LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'U', k, root, k);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double *shaken = g_newa(double, k), *centre = g_newa(double, k), *z = g_newa(double, k);
    for (guint d = 0; d < ATTRIBUTION_DRAWS; d++) {
        for (guint i = 0; i < k; i++) {
            z[i] = normal(random);
            centre[i] = 1 + PRIOR_SPREAD * normal(random);
            shaken[i] = moment[i] + sqrt(noise) * dot(root + i * k, z, i + 1);
        }
        for (guint block = 0; block < BLOCKS; block++) {
            double weight = normal(random) / G_SQRT2;
            for (guint i = 0; i < k; i++)
                shaken[i] += weight * scores[block * k + i];
        }
        solve(problem, shaken, noise, centre, powers->draws[d]);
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
    double *moment = g_newa(double, k), *ones = g_newa(double, k);
    double span_s = occupancy(totals, 0, windows, ones);
    double mean = (totals->counted[windows] - totals->counted[0]) / span_s;
    g_autofree double *gram = gram_of(totals, 1);
    g_autofree double *filter = g_new0(double, k *k);
    Problem problem = {totals, k, mean > 0 ? mean : 1, gram, filter};
    drop_edge_effects(&problem);

    Powers *powers = powers_new(k);
    g_autofree double *scores = g_new(double, BLOCKS *k);
    score_blocks(&problem, powers->power, scores);
    for (guint i = 0; i < k; i++) {
        ones[i] = 1;
        moment[i] = 0;
        for (guint block = 0; block < BLOCKS; block++)
            moment[i] += scores[block * k + i];
    }

    /* A few windows can always be fitted well, so four that miss by a tenth are added. */
    double doubt = 4 * 0.1 * 0.1 * span_s / windows;
    double noise = doubt / 4;
    for (int round = 0; round < 2; round++) {
        solve(&problem, moment, noise, ones, powers->power);
        noise = (score_blocks(&problem, powers->power, scores) + doubt) /
                (MAX(windows, k) - k + 4);
    }
    draw_powers(&problem, moment, noise, scores, powers);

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
