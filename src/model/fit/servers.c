#include "model/fit/servers.h"

#include <math.h>

#include "model/fit/least_squares.h"

#define BEND_PENALTY 120
#define OUTLIER_BEYOND 0.08 /* of log power */
#define MARGIN_FOLDS 7
#define MARGIN_QUANTILE 0.91

static const MeasuredServer *server_at(const GArray *servers, size_t i)
{
    return &g_array_index(servers, MeasuredServer, i);
}

GArray *servers_fold(const GArray *servers, int fold, int folds, gboolean inside)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(MeasuredServer));
    for (size_t i = 0; i < servers->len; i++) {
        if ((server_at(servers, i)->cpu_model % folds == fold) == inside)
            g_array_append_vals(chosen, server_at(servers, i), 1);
    }
    return chosen;
}

/* Dozens of near-identical servers can share a CPU model, so each of them weighs less. */
static double *weights_of(const GArray *servers)
{
    double *weights = g_new(double, servers->len);
    double sum = 0;
    for (size_t i = 0; i < servers->len; i++) {
        int twins = 0;
        for (size_t j = 0; j < servers->len; j++)
            twins += server_at(servers, i)->cpu_model == server_at(servers, j)->cpu_model;
        weights[i] = 1 / sqrt(twins);
        sum += weights[i];
    }
    for (size_t i = 0; i < servers->len; i++)
        weights[i] *= servers->len / sum;
    return weights;
}

/* A trait that a server lacks counts as average. */
static void fit_traits(ServerModel *model, size_t n, double traits[][N_TRAITS],
                       const double *weights)
{
    double *mean = model->traits.mean;
    for (int a = 0; a < N_TRAITS; a++) {
        double known = 0;
        model->lowest[a] = model->highest[a] = NAN;
        for (size_t i = 0; i < n; i++) {
            if (isnan(traits[i][a]))
                continue;
            known += weights[i];
            mean[a] += weights[i] * traits[i][a];
            model->lowest[a] = fmin(model->lowest[a], traits[i][a]);
            model->highest[a] = fmax(model->highest[a], traits[i][a]);
        }
        mean[a] /= known;
    }
    for (size_t i = 0; i < n; i++) {
        for (int a = 0; a < N_TRAITS; a++) {
            for (int b = 0; b < N_TRAITS; b++) {
                double product = (traits[i][a] - mean[a]) * (traits[i][b] - mean[b]);
                model->traits.covariance[a][b] += isnan(product) ? 0 : weights[i] * product / n;
            }
        }
    }
}

static ServerModel fit_without_margins(const GArray *servers)
{
    size_t n = servers->len;
    ServerModel model = {0};
    g_autofree double *weights = weights_of(servers);
    g_autofree double(*traits)[N_TRAITS] = g_malloc0_n(n, sizeof *traits);
    for (size_t i = 0; i < n; i++)
        server_traits(&server_at(servers, i)->spec, traits[i]);
    fit_traits(&model, n, traits, weights);

    g_autofree double *terms = g_new(double, n *SERVER_TERMS);
    g_autofree double *log_w = g_new(double, n);
    double penalties[SERVER_TERMS];
    for (size_t i = 0; i < n; i++)
        server_terms(&model, traits[i], &terms[i * SERVER_TERMS]);
    for (int term = 0; term < SERVER_TERMS; term++)
        penalties[term] = term < SERVER_PLAIN_TERMS ? 0 : BEND_PENALTY;

    LinearProblem problem = {.rows = n,
                             .columns = SERVER_TERMS,
                             .x = terms,
                             .y = log_w,
                             .weights = weights,
                             .penalties = penalties};
    for (int level = 0; level < MODEL_LEVELS; level++) {
        for (size_t i = 0; i < n; i++)
            log_w[i] = log(server_at(servers, i)->power_w[level]);
        g_autoptr(LinearFit) fit = least_squares_robust(&problem, OUTLIER_BEYOND);
        for (int term = 0; term < SERVER_TERMS; term++)
            model.weights[level][term] = fit->coefficients[term];
    }
    return model;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

ServerModel servers_fit(const GArray *servers)
{
    size_t n = servers->len;
    g_autofree double *misses = g_new(double, MODEL_LEVELS *n);
    size_t done = 0;
    for (int fold = 0; fold < MARGIN_FOLDS; fold++) {
        g_autoptr(GArray) seen = servers_fold(servers, fold, MARGIN_FOLDS, FALSE);
        g_autoptr(GArray) unseen = servers_fold(servers, fold, MARGIN_FOLDS, TRUE);
        ServerModel partial = fit_without_margins(seen);
        for (size_t i = 0; i < unseen->len; i++, done++) {
            const MeasuredServer *server = server_at(unseen, i);
            WallEstimate estimate = server_estimate(&partial, &server->spec);
            for (int level = 0; level < MODEL_LEVELS; level++)
                misses[level * n + done] =
                    fabs(log(estimate.power_w[level] / server->power_w[level]));
        }
    }

    ServerModel model = fit_without_margins(servers);
    for (int level = 0; level < MODEL_LEVELS; level++) {
        qsort(&misses[level * n], n, sizeof *misses, compare_doubles);
        model.margin[level] = misses[level * n + (size_t)(MARGIN_QUANTILE * (double)n)];
    }
    return model;
}
