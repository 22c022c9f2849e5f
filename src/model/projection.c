#include "model/projection.h"

#include <math.h>
#include <stdlib.h>

#include "model/curves.h"

/* These were chosen on the sweeps that docs/performance.md reports on. */
#define NEIGHBOURS 3         /* the distance to this neighbour sets how fast weights fall off */
#define LEAST_RELEVANCE 0.05 /* of a feature that seems to say nothing */
#define EVEN_WEIGHT 0.02     /* shared by all curves, however unlike */
#define FEATURE_NOISE 0.2    /* as a variance, in units of the feature's own */
#define RUN_NOISE 0.004      /* the standard deviation of log time and log power in a repeat */
/* of a smooth departure from all curves, relative to theirs */
#define DEPARTURE_VARIANCE 0.15
#define LEAST_SPREAD 0.03 /* at the farthest setting, even where all curves agree */

/* A Gaussian over the features, and then log time or log power at each setting. */
typedef struct {
    guint n;
    double *mean, *covariance;
} Gaussian;

#define COVARIANCE(gaussian, i, j) ((gaussian)->covariance[(size_t)(i) * (gaussian)->n + (j)])
#define CURVE(curves, i) (&g_array_index(curves, Curve, i))

void settings_insert(GArray *settings, double setting)
{
    guint at = settings->len;
    while (at > 0 && g_array_index(settings, double, at - 1) >= setting)
        at--;
    if (at == settings->len || g_array_index(settings, double, at) != setting)
        g_array_insert_val(settings, at, setting);
}

/* Replaces one feature of every curve by its distance from ours, in standard deviations. Returns
 * how well the feature predicts the slowdown. A feature that any application lacks becomes 0, and
 * has no relevance. */
static double standardise(GArray *curves, int feature, double own, guint n_settings)
{
    double n = curves->len, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (guint i = 0; i < curves->len; i++) {
        double value = CURVE(curves, i)->features[feature] - own, slowdown = 0;
        for (guint s = 0; s < n_settings; s++)
            slowdown += CURVE(curves, i)->log_time[s];
        x += value / n;
        y += slowdown / n;
        xx += value * value / n;
        xy += value * slowdown / n;
        yy += slowdown * slowdown / n;
    }
    double variance = xx - x * x, covariance = xy - x * y;
    gboolean is_usable = variance > 1e-12 * xx;
    for (guint i = 0; i < curves->len; i++) {
        double *value = &CURVE(curves, i)->features[feature];
        *value = is_usable ? (*value - own) / sqrt(variance) : 0;
    }
    return is_usable ? covariance * covariance / (variance * (yy - y * y) + 1e-18) + LEAST_RELEVANCE
                     : 0;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void weigh_by_features(GArray *curves, const Frame *frame)
{
    double own[N_FEATURES], relevance[N_FEATURES], total = 1e-18;
    observation_features(&frame->reference, own);
    for (int f = 0; f < N_FEATURES; f++)
        total += relevance[f] = standardise(curves, f, own[f], frame->settings->len);

    g_autofree double *distances = g_new0(double, curves->len);
    for (guint i = 0; i < curves->len; i++) {
        Curve *curve = CURVE(curves, i);
        for (int f = 0; f < N_FEATURES; f++)
            distances[i] += curve->features[f] * curve->features[f] * relevance[f] / total;
        curve->weight = distances[i];
    }
    qsort(distances, curves->len, sizeof *distances, compare_doubles);
    double width = MAX(distances[MIN(NEIGHBOURS, curves->len - 1)], 0.04);
    for (guint i = 0; i < curves->len; i++)
        CURVE(curves, i)->weight = pow(1 + CURVE(curves, i)->weight / width, -2);
}

/* Favours curves that match the application's own runs. `log_time` is NAN at other settings. */
static void weigh_by_runs(GArray *curves, const double *log_time, guint n_settings)
{
    g_autofree double *misfits = g_new0(double, curves->len);
    int n_observed = 0;
    for (guint s = 0; s < n_settings; s++) {
        double mean = 0, square = 0;
        for (guint i = 0; i < curves->len; i++) {
            mean += CURVE(curves, i)->log_time[s] / curves->len;
            square += pow(CURVE(curves, i)->log_time[s], 2) / curves->len;
        }
        for (guint i = 0; !isnan(log_time[s]) && i < curves->len; i++)
            misfits[i] +=
                pow(CURVE(curves, i)->log_time[s] - log_time[s], 2) / (square - mean * mean + 1e-4);
        n_observed += !isnan(log_time[s]);
    }
    double total = 0;
    for (guint i = 0; i < curves->len; i++)
        total += CURVE(curves, i)->weight /= 1 + 4 * misfits[i] / MAX(n_observed - 1, 1);
    for (guint i = 0; i < curves->len; i++)
        CURVE(curves, i)->weight =
            (1 - EVEN_WEIGHT) * CURVE(curves, i)->weight / total + EVEN_WEIGHT / curves->len;
}

static double coordinate(const Curve *curve, gboolean is_power, guint i)
{
    return i < N_FEATURES ? curve->features[i]
                          : (is_power ? curve->log_power : curve->log_time)[i - N_FEATURES];
}

static Gaussian prior_from(const GArray *curves, gboolean is_power, guint n_settings)
{
    guint n = N_FEATURES + n_settings;
    Gaussian gaussian = {n, g_new0(double, n), g_new0(double, (size_t)n *n)};
    double concentration = 0;
    for (guint c = 0; c < curves->len; c++) {
        const Curve *curve = CURVE(curves, c);
        concentration += curve->weight * curve->weight;
        for (guint i = 0; i < n; i++)
            gaussian.mean[i] += curve->weight * coordinate(curve, is_power, i);
    }
    g_autofree double *off = g_new(double, n);
    for (guint c = 0; c < curves->len; c++) {
        for (guint i = 0; i < n; i++)
            off[i] = coordinate(CURVE(curves, c), is_power, i) - gaussian.mean[i];
        double weight = CURVE(curves, c)->weight / (1 - concentration);
        for (guint i = 0; i < n; i++) {
            for (guint j = 0; j < n; j++)
                COVARIANCE(&gaussian, i, j) += weight * off[i] * off[j];
        }
    }
    return gaussian;
}

static void gaussian_observe(Gaussian *gaussian, guint at, double value, double noise_variance)
{
    g_autofree double *column = g_new0(double, gaussian->n);
    for (guint i = 0; i < gaussian->n; i++)
        column[i] = COVARIANCE(gaussian, i, at);
    double variance = column[at] + noise_variance, residual = value - gaussian->mean[at];
    for (guint i = 0; i < gaussian->n; i++) {
        gaussian->mean[i] += column[i] / variance * residual;
        for (guint j = 0; j < gaussian->n; j++)
            COVARIANCE(gaussian, i, j) -= column[i] * column[j] / variance;
    }
}

/* Allows for an application that is like none of the others, most of all far from the reference. */
static void prior_widen(Gaussian *gaussian, const Frame *frame)
{
    guint n = frame->settings->len;
    const double *settings = (const double *)frame->settings->data;
    double span = MAX(log(settings[n - 1] / settings[0]), 1e-9);
    g_autofree double *spread = g_new(double, n);
    for (guint i = 0; i < n; i++)
        spread[i] = sqrt(MAX(0, COVARIANCE(gaussian, N_FEATURES + i, N_FEATURES + i))) +
                    LEAST_SPREAD * fabs(log(settings[i] / frame->reference.setting)) / span;
    for (guint i = 0; i < n; i++) {
        for (guint j = 0; j < n; j++)
            COVARIANCE(gaussian, N_FEATURES + i, N_FEATURES + j) +=
                DEPARTURE_VARIANCE * spread[i] * spread[j] *
                exp(-fabs(log(settings[i] / settings[j])) / span);
    }
}

/* Fills in the NANs among `values`, and gives each value's standard deviation. */
static void complete(const GArray *curves, const Frame *frame, gboolean is_power, double *values,
                     double *spreads)
{
    guint n = frame->settings->len;
    Gaussian gaussian = prior_from(curves, is_power, n);
    for (guint f = 0; f < N_FEATURES; f++)
        gaussian_observe(&gaussian, f, 0, FEATURE_NOISE);
    prior_widen(&gaussian, frame);
    for (guint s = 0; s < n; s++) {
        if (!isnan(values[s]))
            gaussian_observe(&gaussian, N_FEATURES + s, values[s], RUN_NOISE * RUN_NOISE);
    }
    for (guint s = 0; s < n; s++) {
        spreads[s] = sqrt(MAX(0, COVARIANCE(&gaussian, N_FEATURES + s, N_FEATURES + s)));
        values[s] = gaussian.mean[N_FEATURES + s];
    }
    g_free(gaussian.mean);
    g_free(gaussian.covariance);
}

/* A lower setting never speeds a program up, and a lower clock slows it no more than in proportion.
 */
static double clip_log_time(const Frame *frame, double setting, double log_time)
{
    double limit = log(frame->reference.setting / setting);
    if (frame->kind == SETTING_CAP)
        limit *= 4;
    return CLAMP(log_time, MIN(limit, 0), MAX(limit, 0));
}

GArray *projection_forecast(SettingKind kind, const Sweep *runs, const GPtrArray *others,
                            const GArray *settings, double default_setting)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) own = sweep_merge_repeats(runs, counts);
    Frame frame = {kind, settings, g_array_index(own, Observation, own->len - 1)};
    for (guint i = 0; i < own->len; i++) {
        if (g_array_index(own, Observation, i).setting == default_setting)
            frame.reference = g_array_index(own, Observation, i);
    }

    guint n = settings->len;
    GArray *forecasts = g_array_sized_new(FALSE, TRUE, sizeof(Forecast), n);
    g_autofree double *log_time = g_new(double, n), *log_power = g_new(double, n);
    for (guint s = 0, i = 0; s < n; s++) {
        Forecast forecast = {
            .setting = g_array_index(settings, double, s), .time_s = NAN, .power_w = NAN};
        const Observation *run = i < own->len ? &g_array_index(own, Observation, i) : NULL;
        if (run && run->setting == forecast.setting)
            forecast = (Forecast){.setting = run->setting,
                                  .time_s = run->time_s,
                                  .power_w = run->power_w,
                                  .time_spread = 0,
                                  .n_runs = g_array_index(counts, int, i++)};
        log_time[s] = log(forecast.time_s / frame.reference.time_s);
        log_power[s] = log(forecast.power_w / frame.reference.power_w);
        g_array_append_val(forecasts, forecast);
    }
    if (own->len == n)
        return forecasts;

    g_autoptr(GArray) curves = curves_new(&frame, others);
    weigh_by_features(curves, &frame);
    weigh_by_runs(curves, log_time, n);
    g_autofree double *spreads = g_new(double, n);
    complete(curves, &frame, TRUE, log_power, spreads);
    complete(curves, &frame, FALSE, log_time, spreads);

    for (guint s = 0; s < n; s++) {
        Forecast *forecast = &g_array_index(forecasts, Forecast, s);
        if (forecast->n_runs > 0)
            continue;
        forecast->time_s =
            frame.reference.time_s * exp(clip_log_time(&frame, forecast->setting, log_time[s]));
        forecast->power_w = frame.reference.power_w * exp(log_power[s]);
        forecast->time_spread = MAX(spreads[s], 1e-4);
    }
    return forecasts;
}
