#include "model/tariff.h"

#include <math.h>

void tariff_free(Tariff *tariff)
{
    g_clear_pointer(&tariff->price, g_array_unref);
    g_clear_pointer(&tariff->carbon, g_array_unref);
    g_free(tariff->currency);
    g_free(tariff);
}

GArray *rate_new_constant(double per_kwh)
{
    RateStep step = {-INFINITY, per_kwh};
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof step), step);
}

static guint steps_begun(const GArray *rate, double time_s)
{
    guint low = 0, high = rate->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(rate, RateStep, middle).from_s <= time_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double rate_at(const GArray *rate, double time_s)
{
    if (!rate)
        return 0;
    guint n = steps_begun(rate, time_s);
    return n ? g_array_index(rate, RateStep, n - 1).per_kwh : NAN;
}

static double rate_next_change_s(const GArray *rate, double time_s)
{
    guint n = rate ? steps_begun(rate, time_s) : 0;
    return rate && n < rate->len ? g_array_index(rate, RateStep, n).from_s : INFINITY;
}

double tariff_next_change_s(const Tariff *tariff, double time_s)
{
    return fmin(rate_next_change_s(tariff->price, time_s),
                rate_next_change_s(tariff->carbon, time_s));
}

gboolean tariff_charge(const Tariff *tariff, double from_s, double to_s, double energy_j,
                       Bill *bill)
{
    double facility_j = energy_j * MAX(tariff->pue, 1), at_s = from_s;
    bill->facility_j += facility_j;
    do {
        double until_s = fmin(tariff_next_change_s(tariff, at_s), to_s);
        double part = to_s > from_s ? (until_s - at_s) / (to_s - from_s) : 1;
        bill->cost += part * facility_j / J_PER_KWH * rate_at(tariff->price, at_s);
        bill->carbon_g += part * facility_j / J_PER_KWH * rate_at(tariff->carbon, at_s);
        at_s = until_s;
    } while (at_s < to_s);
    return !isnan(bill->cost + bill->carbon_g);
}

json_t *bill_to_json(const Tariff *tariff, const Bill *bill)
{
    if (tariff_is_empty(tariff))
        return NULL;
    return json_pack("{sf so* so* so* so*}", "facility_energy_kwh", bill->facility_j / J_PER_KWH,
                     "pue", tariff->pue ? json_real(tariff->pue) : NULL, "cost",
                     tariff->price ? json_real(bill->cost) : NULL, "currency",
                     json_text(tariff->currency), "carbon_g",
                     tariff->carbon ? json_real(bill->carbon_g) : NULL);
}
