/* What energy costs, in money and in carbon. There are no default rates.
 *
 *     Bill bill = {0};
 *     if (!tariff_charge(tariff, from_s, to_s, energy_j, &bill))
 *         ... a rate is unknown for part of that time ...
 *
 * Call tariff_charge once for each interval of steady power.
 */
#pragma once

#include "base/json.h"

#define J_PER_KWH 3.6e6

/* A rate per kWh that holds from a Unix time until the next step's. NAN where none is known. */
typedef struct {
    double from_s;
    double per_kwh;
} RateStep;

typedef struct {
    GArray *price;  /* of RateStep, in order of time; NULL where there is no figure */
    GArray *carbon; /* the same, in grams of CO2e */
    char *currency; /* or NULL */
    double pue;     /* the facility's energy over its machines'; 0 where there is no figure */
} Tariff;

typedef struct {
    double facility_j;
    double cost;
    double carbon_g;
} Bill;

void tariff_free(Tariff *tariff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tariff, tariff_free)

static inline gboolean tariff_is_empty(const Tariff *tariff)
{
    return !tariff->price && !tariff->carbon && !tariff->pue;
}

GArray *rate_new_constant(double per_kwh);

/* Adds energy that was drawn evenly between two Unix times. FALSE if a rate is unknown there. */
gboolean tariff_charge(const Tariff *tariff, double from_s, double to_s, double energy_j,
                       Bill *bill);

/* The first time after `time_s` at which a rate changes, or INFINITY. */
double tariff_next_change_s(const Tariff *tariff, double time_s);

/* A summary's "bill", or NULL for an empty tariff. */
json_t *bill_to_json(const Tariff *tariff, const Bill *bill);
