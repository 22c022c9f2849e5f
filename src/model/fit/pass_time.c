#include "model/fit/pass_time.h"

#include <cminpack.h>
#include <math.h>

#define DOWNEY_FROM_SIZES 4
#define KNEE_FROM_SETTINGS 3
#define WORTH_A_PARAMETER 0.7 /* a new parameter must cut the squared error to this fraction */
#define EXACT 1e-12           /* a squared error that is only rounding */
#define N_STARTS 6

enum {
    PARALLELISM,
    VARIANCE,
    CPU_PART,
    KNEE,
    N_PARAMETERS,
};

/* The solver takes no bounds, so each parameter is an angle whose sine maps onto its range. */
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

static PassModel model_of(const TimeFit *trial, const double *angles)
{
    const gboolean *is_free = trial->is_free;
    PassModel model = {1};
    if (is_free[PARALLELISM])
        model.scaling = (Scaling){pow(1e4 * trial->most_nodes, part_of(angles[PARALLELISM])),
                                  is_free[VARIANCE] ? odds_of(angles[VARIANCE], 1000) : INFINITY};
    double below_top = is_free[KNEE] ? part_of(angles[KNEE]) * (trial->top - trial->second) : 0;
    if (is_free[CPU_PART])
        model.response = (Response){.low_ghz = trial->low,
                                    .knee_ghz = trial->top - below_top,
                                    .cpu_part = odds_of(angles[CPU_PART], trial->most_cpu_part)};
    return model;
}

double pass_time_s(const PassModel *model, const PassCell *cell)
{
    double speedup =
        scaling_is_known(&model->scaling) ? scaling_speedup(&model->scaling, cell->nodes) : 1;
    return model->time_s / speedup * response_slowdown(&model->response, cell->setting);
}

/* Residuals are of log time, which makes them relative. Their mean gives the best time_s. */
static int find_residuals(void *data, int n_residuals, int n_angles, const double *angles,
                          double *residuals, int flag)
{
    (void)n_angles, (void)flag;
    TimeFit *trial = data;
    trial->model = model_of(trial, angles);
    double mean = 0;
    for (int i = 0; i < trial->n; i++) {
        const PassCell *cell = &trial->cells[i];
        residuals[i] = log(cell->time_s / pass_time_s(&trial->model, cell));
        mean += residuals[i] / trial->n;
    }
    trial->model.time_s = exp(mean);
    trial->squares = 0;
    for (int i = 0; i < n_residuals; i++) {
        residuals[i] = i < trial->n ? residuals[i] - mean : 0;
        trial->squares += residuals[i] * residuals[i];
    }
    return 0;
}

static TimeFit solved(TimeFit trial)
{
    int n_residuals = MAX(trial.n, N_PARAMETERS), pivots[N_PARAMETERS];
    int n_work = (N_PARAMETERS + 1) * n_residuals + 5 * N_PARAMETERS;
    g_autofree double *residuals = g_new(double, n_residuals), *work = g_new(double, n_work);
    lmdif1(find_residuals, &trial, n_residuals, N_PARAMETERS, trial.angles, residuals, 1e-9, pivots,
           work, n_work);
    find_residuals(&trial, n_residuals, N_PARAMETERS, trial.angles, residuals, 0);
    return trial;
}

/* Both the knee and Downey's saturation put kinks in the error, so the search starts at several. */
static TimeFit with_parameter(const TimeFit *simpler, int parameter)
{
    TimeFit best = {.squares = INFINITY};
    for (int i = 0; i < (parameter == VARIANCE ? 2 * N_STARTS : N_STARTS); i++) {
        TimeFit trial = *simpler;
        double part = (i % N_STARTS + 0.5) / N_STARTS;
        trial.is_free[parameter] = TRUE;
        trial.angles[parameter] = angle_of(parameter == KNEE ? part : i < N_STARTS ? 0.25 : 0.7);
        if (parameter == VARIANCE)
            trial.angles[PARALLELISM] =
                angle_of(part * log(2 * trial.most_nodes) / log(1e4 * trial.most_nodes));
        else
            trial.angles[CPU_PART] = angle_of(0.4);
        trial = solved(trial);
        best = trial.squares < best.squares ? trial : best;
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

    /* VARIANCE is tried again after KNEE, because the knee's error may have hidden its gain. */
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
