#include "model/fit/regression.h"

#include <math.h>

#include "base/error.h"
#include "base/stats.h"
#include "model/fit/least_squares.h"

typedef struct {
    double mean;
    double squares; /* of the deviations from it */
} Spread;

/* Centring keeps the digits of a predictor, such as a date, that varies little for its size.
 * Measuring from the first value makes a constant one exactly zero. */
static Spread centre(double *values, size_t rows, size_t stride)
{
    double first = values[0];
    double shift = 0;
    for (size_t row = 0; row < rows; row++)
        shift += values[row * stride] -= first;
    shift /= (double)rows;

    Spread spread = {.mean = first + shift};
    for (size_t row = 0; row < rows; row++) {
        double deviation = values[row * stride] -= shift;
        spread.squares += deviation * deviation;
    }
    return spread;
}

static Coefficient coefficient(double estimate, double variance, double freedom)
{
    double std_error = sqrt(variance);
    double t = estimate / std_error;
    return (Coefficient){
        .estimate = estimate,
        .std_error = std_error,
        .t = t,
        .p_value = isnan(t)   ? NAN
                   : isinf(t) ? 0
                              : stats_t_p_value(t, freedom),
        .margin = stats_t_critical(0.05, freedom) * std_error,
    };
}

static Regression *summarize(const LinearFit *fit, size_t rows, size_t n, const Spread *spreads,
                             Spread outcome)
{
    Regression *regression = g_malloc0(sizeof *regression + n * sizeof(Coefficient));
    regression->degrees_of_freedom = rows - fit->rank - 1;
    double freedom = (double)regression->degrees_of_freedom;
    double variance = fit->residual_squares / freedom;
    regression->r_squared = 1 - fit->residual_squares / outcome.squares;
    regression->adjusted_r_squared = 1 - variance * (double)(rows - 1) / outcome.squares;
    regression->residual_std_error = sqrt(variance);

    double intercept = outcome.mean;
    double leverage = 1 / (double)rows;
    for (size_t i = 0; i < n; i++) {
        const double *inverse = &fit->inverse_gram[i * n];
        Coefficient *slope = &regression->slopes[i];
        *slope = coefficient(fit->coefficients[i], variance * inverse[i], freedom);
        slope->inflation = inverse[i] * spreads[i].squares;
        slope->is_omitted = fit->is_dependent[i];
        intercept -= slope->estimate * spreads[i].mean;
        for (size_t j = 0; j < n; j++)
            leverage += spreads[i].mean * inverse[j] * spreads[j].mean;
    }
    regression->intercept = coefficient(intercept, variance * leverage, freedom);
    return regression;
}

Regression *regression_fit(size_t rows, size_t predictors, double *x, double *y, GError **error)
{
    if (rows < 3) {
        error_input(error, "a regression needs at least 3 complete rows, and there are %zu", rows);
        return NULL;
    }
    Spread outcome = centre(y, rows, 1);
    g_autofree Spread *spreads = g_new(Spread, predictors);
    double squares = outcome.squares;
    for (size_t i = 0; i < predictors; i++) {
        spreads[i] = centre(&x[i], rows, predictors);
        squares += spreads[i].squares;
    }
    g_autoptr(LinearFit) fit =
        least_squares(&(LinearProblem){.rows = rows, .columns = predictors, .x = x, .y = y});

    if (!isfinite(squares))
        error_input(error, "the values are too large to square (use larger units)");
    else if (outcome.squares == 0)
        error_input(error, "the outcome is the same in every row, so there is nothing to explain");
    else if (fit->rank == 0)
        error_input(error, "every predictor is the same in every row");
    else if (rows < fit->rank + 2)
        error_input(error, "%zu complete rows are too few for %zu predictors (name fewer)", rows,
                    predictors);
    else
        return summarize(fit, rows, predictors, spreads, outcome);
    return NULL;
}
