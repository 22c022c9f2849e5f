#include "model/server.h"

#include <math.h>
#include <string.h>

/* The standard deviations that cover 90%. It is over 1.645 because traits are not quite normal. */
#define Z_90 1.85

/* Assumed margins of log power, for what the data cannot tell. */
#define MARGIN_PER_YEAR 0.13  /* under a square root: for each year outside the data */
#define MARGIN_PER_EXCESS 0.4 /* for each factor of e by which a size is outside the data */
#define MARGIN_OTHER_MAKE 0.4

static double log_if_known(double value)
{
    return value > 0 ? log(value) : NAN;
}

void server_traits(const MachineSpec *spec, double traits[N_TRAITS])
{
    const CpuIdentity *cpu = &spec->cpu;
    double chips = spec->chips || !cpu->cores ? spec->chips : round(spec->cores / cpu->cores);
    traits[TRAIT_CHIPS] = log_if_known(chips);
    traits[TRAIT_CORES] = log_if_known(spec->cores ? spec->cores : chips * cpu->cores);
    traits[TRAIT_THREADS] = log_if_known(spec->threads);
    traits[TRAIT_MHZ] = log_if_known(spec->mhz ? spec->mhz : cpu->mhz);
    traits[TRAIT_TDP] = log_if_known(spec->tdp_w);
    traits[TRAIT_RAM] = log_if_known(spec->ram_gb);
    traits[TRAIT_AMD] = cpu->make == MAKE_AMD ? 1 : cpu->make == MAKE_INTEL ? 0 : NAN;
    /* No machine is much older than its processor. */
    traits[TRAIT_YEAR] = spec->year ? MAX(spec->year, cpu->launch_year - 1) : NAN;
    traits[TRAIT_LAUNCH_YEAR] = cpu->launch_year ? (double)cpu->launch_year : NAN;
    traits[TRAIT_GRADE] = cpu->grade ? (double)cpu->grade : NAN;
}

/* Narrows a distribution to the machines with this value of one trait. */
static void condition(TraitDistribution *traits, Trait trait, double value)
{
    double with[N_TRAITS];
    memcpy(with, traits->covariance[trait], sizeof with);
    double residual = value - traits->mean[trait];
    for (int i = 0; i < N_TRAITS; i++) {
        double slope = with[i] / with[trait];
        traits->mean[i] += slope * residual;
        for (int j = 0; j < N_TRAITS; j++)
            traits->covariance[i][j] -= slope * with[j];
    }
}

static TraitDistribution given(const ServerModel *model, const double traits[N_TRAITS])
{
    TraitDistribution likely = model->traits;
    for (Trait trait = 0; trait < N_TRAITS; trait++) {
        if (!isnan(traits[trait]))
            condition(&likely, trait, traits[trait]);
    }
    return likely;
}

static double within_data(const ServerModel *model, const double traits[N_TRAITS], Trait trait)
{
    return CLAMP(traits[trait], model->lowest[trait], model->highest[trait]);
}

static void expand(const ServerModel *model, const double traits[N_TRAITS], double *term)
{
    static const double bends[] = {2008, 2010, 2012, 2016, 2019};
    double year = within_data(model, traits, TRAIT_YEAR);
    double launch_year = within_data(model, traits, TRAIT_LAUNCH_YEAR);
    double threads_per_core = exp(traits[TRAIT_THREADS] - traits[TRAIT_CORES]);

    /* Each is centred and scaled to a deviation near 1, so that one penalty suits all terms. */
    const double factors[SERVER_PLAIN_TERMS - 1] = {
        (traits[TRAIT_CHIPS] - 0.66) / 0.43,
        (traits[TRAIT_CORES] - traits[TRAIT_CHIPS] - 2.4) / 0.94,
        (CLAMP(threads_per_core, 1, 2) - 1.8) / 0.41,
        (within_data(model, traits, TRAIT_MHZ) - 7.82) / 0.14,
        (traits[TRAIT_TDP] - 4.75) / 0.5,
        (traits[TRAIT_RAM] - traits[TRAIT_CHIPS] - 3.07) / 1.28,
        (within_data(model, traits, TRAIT_AMD) - 0.19) / 0.39,
        (year - 2014) / 4.7,
    };
    /* Products are of bounded copies, so that they cannot run away outside the data. */
    double bounded[G_N_ELEMENTS(factors)];
    *term++ = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        *term++ = factors[i];
        bounded[i] = factors[i] / sqrt(1 + factors[i] * factors[i] / 4);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        for (size_t j = 0; j <= i; j++)
            *term++ = bounded[i] * bounded[j];
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bends); i++) {
        *term++ = 2 * MAX(year - bends[i], 0);
        *term++ = 2 * MAX(launch_year - bends[i], 0);
    }
    *term = 2 * (year - launch_year);
}

void server_terms(const ServerModel *model, const double traits[N_TRAITS],
                  double terms[SERVER_TERMS])
{
    TraitDistribution likely = given(model, traits);
    expand(model, likely.mean, terms);
}

static void predict_log_power(const ServerModel *model, const double traits[N_TRAITS],
                              double log_w[MODEL_LEVELS])
{
    double terms[SERVER_TERMS];
    expand(model, traits, terms);
    memset(log_w, 0, MODEL_LEVELS * sizeof *log_w);
    for (int term = 0; term < SERVER_TERMS; term++) {
        for (int level = 0; level < MODEL_LEVELS; level++)
            log_w[level] += model->weights[level][term] * terms[term];
    }
}

/* Adds the variance of log power that comes from unknown traits. Each trait in turn moves by one
 * standard deviation either way, and later traits move with it by their covariance. That makes the
 * moves independent. */
static void variance_from_unknowns(const ServerModel *model, const double traits[N_TRAITS],
                                   TraitDistribution likely, const double centre[MODEL_LEVELS],
                                   double variance[MODEL_LEVELS])
{
    for (Trait trait = 0; trait < N_TRAITS; trait++) {
        if (!isnan(traits[trait]))
            continue;
        double deviation = sqrt(likely.covariance[trait][trait]);
        for (int side = -1; side <= 1; side += 2) {
            double moved[N_TRAITS];
            double log_w[MODEL_LEVELS];
            for (int i = 0; i < N_TRAITS; i++)
                moved[i] = likely.mean[i] + side * likely.covariance[trait][i] / deviation;
            predict_log_power(model, moved, log_w);
            for (int level = 0; level < MODEL_LEVELS; level++)
                variance[level] += pow(log_w[level] - centre[level], 2) / 2;
        }
        condition(&likely, trait, likely.mean[trait]);
    }
}

/* The square of the margin for a machine unlike any in the data. */
static double variance_outside_data(const ServerModel *model, const double traits[N_TRAITS],
                                    CpuMake make)
{
    double years = 0;
    double square = make == MAKE_OTHER ? pow(MARGIN_OTHER_MAKE, 2) : 0;
    for (Trait trait = 0; trait < N_TRAITS; trait++) {
        double excess = fabs(traits[trait] - within_data(model, traits, trait));
        if (trait == TRAIT_YEAR || trait == TRAIT_LAUNCH_YEAR)
            years = fmax(years, excess);
        else if (trait <= TRAIT_RAM && excess > 0.01)
            square += pow(MARGIN_PER_EXCESS * excess, 2);
    }
    return square + (years ? (years + 2) * pow(MARGIN_PER_YEAR, 2) : 0);
}

WallEstimate server_estimate(const ServerModel *model, const MachineSpec *spec)
{
    double traits[N_TRAITS];
    double log_w[MODEL_LEVELS];
    double variance[MODEL_LEVELS] = {0};
    server_traits(spec, traits);
    TraitDistribution likely = given(model, traits);
    predict_log_power(model, likely.mean, log_w);
    variance_from_unknowns(model, traits, likely, log_w, variance);
    double outside = variance_outside_data(model, traits, spec->cpu.make);

    WallEstimate estimate = {
        .tdp_w = exp(likely.mean[TRAIT_TDP] + likely.mean[TRAIT_CHIPS]),
        .ram_gb = exp(likely.mean[TRAIT_RAM]),
        .outside_data = outside > 0,
    };
    for (int level = 0; level < MODEL_LEVELS; level++) {
        double margin = model->margin[level];
        estimate.power_w[level] = fmax(exp(log_w[level]), level ? estimate.power_w[level - 1] : 0);
        estimate.spread[level] =
            exp(sqrt(margin * margin + Z_90 * Z_90 * variance[level] + outside));
    }
    return estimate;
}
