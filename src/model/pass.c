#include "model/pass.h"

#include <math.h>

double scaling_speedup(const Scaling *scaling, double nodes)
{
    double a = scaling->parallelism, sigma = scaling->variance, n = nodes;
    if (isinf(sigma))
        return n * a / (n + a - 1);
    if (sigma >= 1)
        return MIN(a, n * a * (sigma + 1) / (sigma * (n + a - 1) + a));
    if (n <= a)
        return a * n / (a + sigma * (n - 1) / 2);
    return MIN(a, a * n / (sigma * (a - 0.5) + n * (1 - sigma / 2)));
}

double response_slowdown(const Response *response, double ghz)
{
    return ghz < response->knee_ghz ? 1 + response->cpu_part * (response->knee_ghz / ghz - 1) : 1;
}

double response_power_w(const Response *response, double ghz)
{
    double access_w = 0;
    for (int level = 0; level < PASS_N_LEVELS; level++)
        access_w += response->access_w[level];
    return response->base_w + (response->cubic_w * ghz * ghz + response->linear_w) * ghz +
           access_w / response_slowdown(response, ghz);
}

double response_clock_ghz(const Response *response, double power_w)
{
    /* The secant method, on a curve that is smooth and rises. */
    double before = response->low_ghz, ghz = MAX(response->knee_ghz, 1.1 * before);
    double over_before = response_power_w(response, before) - power_w;
    for (int i = 0; i < 50; i++) {
        double over = response_power_w(response, ghz) - power_w;
        if (fabs(over) < 1e-10 * power_w || over == over_before)
            break;
        double next = ghz - over * (ghz - before) / (over - over_before);
        before = ghz;
        over_before = over;
        ghz = MAX(next, ghz / 4);
    }
    return ghz;
}

static double speed_under(const Response *response, double cap_w)
{
    if (cap_w >= response_power_w(response, response->knee_ghz))
        return 1;
    double low_w = response_power_w(response, response->low_ghz);
    if (cap_w <= low_w)
        return cap_w / low_w / response_slowdown(response, response->low_ghz);
    return 1 / response_slowdown(response, response_clock_ghz(response, cap_w));
}

double response_speed(const Response *response, double cap_w, double uncapped_w)
{
    if (cap_w >= uncapped_w)
        return 1;
    return response_has_power(response)
               ? speed_under(response, cap_w) / speed_under(response, uncapped_w)
               : cap_w / uncapped_w;
}

double response_drawn_w(const Response *response, double cap_w)
{
    return response_has_power(response) ? MIN(cap_w, response_power_w(response, response->knee_ghz))
                                        : cap_w;
}
