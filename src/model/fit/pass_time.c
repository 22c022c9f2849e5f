#include "model/fit/pass_time.h"

#include <cminpack.h>
#include <math.h>

#define DOWNEY_FROM_SIZES 4
#define KNEE_FROM_SETTINGS 3
#define WORTH_A_PARAMETER 0.7 /* one more must cut the squared error to this part */
#define EXACT 1e-12           /* a squared error that is only rounding */
#define N_STARTS 6

enum {
    PARALLELISM,
    VARIANCE,
    CPU_PART,
    KNEE,
    N_PARAMETERS,
};

/* The solver has no bounds, so each parameter is an angle that swings between its own. */
typedef struct {
    const PassCell *cells;
    int n;
    double most_nodes, low, second, top; /* the last three are settings */
    double most_cpu_part;
    gboolean is_free[N_PARAMETERS];
    double angles[N_PARAMETERS];
    double squares;
    PassModel model;
} TimeFit;

static double part_of(double angle)
{
    return (1 + sin(angle)) / 2;
}

static double angle_of(double part)
{
    return asin(2 * part - 1);
}

/* From 0 to `most`, with 1 near the middle if `most` is large. */
static double odds_of(double angle, double most)
{
    double part = part_of(angle) * most / (1 + most);
    return part / (1 - part);
}

static PassModel model_of(const TimeFit *attempt, const double *angles)
{
    const gboolean *is_free = attempt->is_free;
    PassModel model = {1};
    if (is_free[PARALLELISM])
        model.scaling = (Scaling){pow(1e4 * attempt->most_nodes, part_of(angles[PARALLELISM])),
                                  is_free[VARIANCE] ? odds_of(angles[VARIANCE], 1000) : INFINITY};
    double below_top = is_free[KNEE] ? part_of(angles[KNEE]) * (attempt->top - attempt->second) : 0;
    if (is_free[CPU_PART])
        model.response = (Response){.low_ghz = attempt->low,
                                    .knee_ghz = attempt->top - below_top,
                                    .cpu_part = odds_of(angles[CPU_PART], attempt->most_cpu_part)};
    return model;
}

double pass_time_s(const PassModel *model, const PassCell *cell)
{
    double speedup =
        scaling_is_known(&model->scaling) ? scaling_speedup(&model->scaling, cell->nodes) : 1;
    return model->time_s / speedup * response_slowdown(&model->response, cell->setting);
}

/* Errors are of the logarithm, which makes them relative, and the best time_s their mean. */
static int find_misses(void *data, int n_misses, int n_angles, const double *angles, double *misses,
                       int flag)
{
    (void)n_angles, (void)flag;
    TimeFit *attempt = data;
    attempt->model = model_of(attempt, angles);
    double mean = 0;
    for (int i = 0; i < attempt->n; i++) {
        const PassCell *cell = &attempt->cells[i];
        misses[i] = log(cell->time_s / pass_time_s(&attempt->model, cell));
        mean += misses[i] / attempt->n;
    }
    attempt->model.time_s = exp(mean);
    attempt->squares = 0;
    for (int i = 0; i < n_misses; i++) {
        misses[i] = i < attempt->n ? misses[i] - mean : 0;
        attempt->squares += misses[i] * misses[i];
    }
    return 0;
}

static TimeFit solved(TimeFit attempt)
{
    int n_misses = MAX(attempt.n, N_PARAMETERS), pivots[N_PARAMETERS];
    int n_work = (N_PARAMETERS + 1) * n_misses + 5 * N_PARAMETERS;
    g_autofree double *misses = g_new(double, n_misses), *work = g_new(double, n_work);
    lmdif1(find_misses, &attempt, n_misses, N_PARAMETERS, attempt.angles, misses, 1e-9, pivots,
           work, n_work);
    find_misses(&attempt, n_misses, N_PARAMETERS, attempt.angles, misses, 0);
    return attempt;
}

/* Both the knee and Downey's saturation put kinks in the error, so the search starts at several. */
static TimeFit with_parameter(const TimeFit *simpler, int parameter)
{
    TimeFit best = {.squares = INFINITY};
    for (int i = 0; i < (parameter == VARIANCE ? 2 * N_STARTS : N_STARTS); i++) {
        TimeFit attempt = *simpler;
        double part = (i % N_STARTS + 0.5) / N_STARTS;
        attempt.is_free[parameter] = TRUE;
        attempt.angles[parameter] = angle_of(parameter == KNEE ? part : i < N_STARTS ? 0.25 : 0.7);
        if (parameter == VARIANCE)
            attempt.angles[PARALLELISM] =
                angle_of(part * log(2 * attempt.most_nodes) / log(1e4 * attempt.most_nodes));
        else
            attempt.angles[CPU_PART] = angle_of(0.4);
        attempt = solved(attempt);
        best = attempt.squares < best.squares ? attempt : best;
    }
    return best;
}

void pass_time_fit(const PassCell *cells, int n, PassFit *fit)
{
    TimeFit best = {.cells = cells,
                    .n = n,
                    .low = INFINITY,
                    .second = INFINITY,
                    .most_cpu_part = fit->is_by_cap ? 99 : 1,
                    .is_free = {[PARALLELISM] = fit->n_sizes > 1, [CPU_PART] = fit->n_settings > 1},
                    .angles = {-0.3, 0, -0.3}};
    for (int i = 0; i < n; i++) {
        best.most_nodes = MAX(best.most_nodes, cells[i].nodes);
        best.low = MIN(best.low, cells[i].setting);
        best.top = MAX(best.top, cells[i].setting);
    }
    for (int i = 0; i < n; i++)
        best.second =
            cells[i].setting > best.low ? MIN(best.second, cells[i].setting) : best.second;
    best = solved(best);

    /* Each is tried again once the other is in, whose error may have hidden its gain. */
    static const int EXTRAS[] = {VARIANCE, KNEE, VARIANCE};
    for (size_t i = 0; i < G_N_ELEMENTS(EXTRAS) && best.squares > EXACT; i++) {
        if (EXTRAS[i] == KNEE ? fit->n_settings < KNEE_FROM_SETTINGS
                              : fit->n_sizes < DOWNEY_FROM_SIZES || (i > 0 && !best.is_free[KNEE]))
            continue;
        TimeFit richer = with_parameter(&best, EXTRAS[i]);
        if (richer.squares < (best.is_free[EXTRAS[i]] ? 1 : WORTH_A_PARAMETER) * best.squares)
            best = richer;
    }
    fit->model = best.model;
}
