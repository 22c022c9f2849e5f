#include "plan/policy.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/quantity.h"

#define DEFAULT_MAX_SLOWDOWN 0.10

/* SURE is the chance of keeping the slowdown limit that a final pick needs. The trial runs come
 * before that pick. */
#define SURE 0.75
#define TRIAL_RUNS 3

/* A trial needs this chance, and is expected to overshoot the limit by at most this factor. */
#define TRIAL_CHANCE 0.05
#define TRIAL_OVERSHOOT 1.5

/* An application can be unlike all the known ones. So a modest step down may be tried, whatever
 * the forecast says, if the application's own runs suggest that it is safe. */
#define MODEST_STEP 0.8
#define OWN_TREND_CHANCE 0.25

/* The least expected gain for which an untried setting is tried. */
#define WORTHWHILE 0.005
#define ROUNDING 1e-9

static const char *const NAMES[] = {"none", "min-energy", "min-time", "min-edp"};

const char *policy_name(PolicyKind kind)
{
    return NAMES[kind];
}

gboolean policy_parse(Policy *policy, const char *name, const char *max_slowdown, GError **error)
{
    g_autofree char *word = g_strdelimit(g_ascii_strdown(name, -1), "_", '-');
    PolicyKind kind = POLICY_NONE;
    while (strcmp(word, NAMES[kind]) != 0) {
        if (++kind == G_N_ELEMENTS(NAMES))
            return error_input(error, "no policy '%s' (use min-energy, min-time or min-edp)", name);
    }
    double percent = kind == POLICY_MIN_EDP ? INFINITY : 100 * DEFAULT_MAX_SLOWDOWN;
    if (max_slowdown &&
        !quantity_parse("--max-slowdown", max_slowdown, UNIT_PERCENT, &percent, error))
        return FALSE;
    policy->kind = kind;
    policy->max_slowdown = percent / 100;
    return TRUE;
}

gboolean policy_parse_gains(Policy *policy, const char *what, const char *text, SettingKind kind,
                            GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    policy->n_min_gains = 0;
    for (char **item = items; *item; item++) {
        g_auto(GStrv) sides = g_strsplit(*item, "=", 2);
        if (g_strv_length(sides) != 2 || policy->n_min_gains == POLICY_MAX_GAINS)
            return error_input(error, "%s: cannot read '%s' (write up to %d like 2.4GHz=4%%)", what,
                               *item, POLICY_MAX_GAINS);
        MinGain *entry = &policy->min_gains[policy->n_min_gains++];
        if (!quantity_parse(what, sides[0], kind == SETTING_CAP ? UNIT_W : UNIT_MHZ,
                            &entry->setting, error) ||
            !quantity_parse(what, sides[1], UNIT_PERCENT, &entry->gain, error))
            return FALSE;
        entry->gain /= 100;
    }
    return TRUE;
}

#define FORECAST(forecasts, i) (&g_array_index(forecasts, Forecast, i))

static double required_gain(const Policy *policy, double setting)
{
    for (int i = 0; i < policy->n_min_gains; i++) {
        if (fabs(policy->min_gains[i].setting - setting) < 0.5)
            return policy->min_gains[i].gain;
    }
    return INFINITY;
}

static guint pick_least_time(const Policy *policy, const GArray *forecasts, guint default_index)
{
    guint best = default_index;
    for (guint i = default_index + 1; i < forecasts->len; i++) {
        const Forecast *forecast = FORECAST(forecasts, i);
        double gain = 1 - forecast->time_s / FORECAST(forecasts, default_index)->time_s;
        if (policy->n_min_gains
                ? gain + ROUNDING >= required_gain(policy, forecast->setting)
                : forecast->time_s < FORECAST(forecasts, best)->time_s * (1 - WORTHWHILE))
            best = i;
    }
    return best;
}

static double cost(const Policy *policy, const Forecast *forecast)
{
    double energy_j = forecast->time_s * forecast->power_w;
    return policy->kind == POLICY_MIN_EDP ? energy_j * forecast->time_s : energy_j;
}

static double chance_within(const Forecast *forecast, double limit_s)
{
    if (forecast->n_runs > 0)
        return forecast->time_s <= limit_s * (1 + ROUNDING);
    return 0.5 * erfc(log(forecast->time_s / limit_s) / (forecast->time_spread * G_SQRT2));
}

/* Extrapolates the time, assuming that the same part of it follows the setting as did between
 * two earlier runs. */
static double extrapolate_s(const Forecast *base, const Forecast *run, double setting)
{
    double along = (base->setting / setting - 1) / (base->setting / run->setting - 1);
    return base->time_s + along * (run->time_s - base->time_s);
}

static double trial_chance(const Policy *policy, const Forecast *base, const Forecast *known,
                           const Forecast *forecast)
{
    double limit_s = base->time_s * (1 + policy->max_slowdown);
    double chance = chance_within(forecast, limit_s);
    if (known < base && forecast < known && forecast->setting >= MODEST_STEP * known->setting &&
        extrapolate_s(base, known, forecast->setting) <= limit_s)
        return MAX(chance, OWN_TREND_CHANCE);
    return forecast->time_s <= base->time_s * (1 + TRIAL_OVERSHOOT * policy->max_slowdown) ? chance
                                                                                           : 0;
}

guint policy_pick(const Policy *policy, const GArray *forecasts, guint default_index)
{
    const Forecast *base = FORECAST(forecasts, default_index);
    if (base->n_runs == 0 || policy->kind == POLICY_NONE)
        return default_index;
    if (policy->kind == POLICY_MIN_TIME)
        return pick_least_time(policy, forecasts, default_index);

    double limit_s = base->time_s * (1 + policy->max_slowdown);
    guint known = default_index, lowest_untried = 0, n_tried = 0;
    for (guint i = 0; i < forecasts->len; i++) {
        const Forecast *forecast = FORECAST(forecasts, i);
        if (forecast->n_runs == 0)
            continue;
        n_tried++;
        if (chance_within(forecast, limit_s) == 0)
            lowest_untried = i < default_index ? i + 1 : lowest_untried;
        else if (cost(policy, forecast) < cost(policy, FORECAST(forecasts, known)))
            known = i;
    }

    guint best = known;
    double best_gain = WORTHWHILE;
    for (guint i = lowest_untried; i < forecasts->len; i++) {
        const Forecast *forecast = FORECAST(forecasts, i);
        if (forecast->n_runs > 0)
            continue;
        double chance = n_tried < TRIAL_RUNS
                            ? trial_chance(policy, base, FORECAST(forecasts, known), forecast)
                            : chance_within(forecast, limit_s);
        double saving = (cost(policy, FORECAST(forecasts, known)) - cost(policy, forecast)) /
                        cost(policy, base);
        /* The square root favours larger steps, from which more is learned. */
        if (chance >= (n_tried < TRIAL_RUNS ? TRIAL_CHANCE : SURE) &&
            sqrt(chance) * saving > best_gain) {
            best = i;
            best_gain = sqrt(chance) * saving;
        }
    }
    return best;
}
