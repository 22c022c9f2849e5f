/* The result of attribute(): sums and ranges. */
#include "profile/attribution/attribute.h"

#include <math.h>

/* The jitter of updates leaves this part of any figure in doubt. */
#define LEAST_DOUBT 0.002

enum {
    ARRAYS = ATTRIBUTION_DRAWS + 3, /* in one block */
};

Attribution *attribution_new(guint n_states)
{
    Attribution *attribution = g_new(Attribution, 1);
    attribution->n_states = n_states;
    attribution->amount = g_new0(double, ARRAYS *n_states);
    for (guint d = 0; d < ATTRIBUTION_DRAWS; d++)
        attribution->draws[d] = attribution->amount + (d + 1) * n_states;
    attribution->by_time = attribution->amount + (ARRAYS - 2) * n_states;
    attribution->variance = attribution->amount + (ARRAYS - 1) * n_states;
    return attribution;
}

void attribution_free(Attribution *attribution)
{
    g_free(attribution->amount);
    g_free(attribution);
}

void attribution_add(Attribution *sum, const Attribution *term)
{
    for (guint i = 0; i < ARRAYS * sum->n_states; i++)
        sum->amount[i] += term->amount[i];
}

static double sum_over(const double *values, const guint *states, guint n_states)
{
    double sum = 0;
    for (guint i = 0; i < n_states; i++)
        sum += values[states[i]];
    return sum;
}

Portion attribution_portion(const Attribution *attribution, const guint *states, guint n_states)
{
    double value = sum_over(attribution->amount, states, n_states);
    double of_fit = 0;
    for (guint d = 0; d < ATTRIBUTION_DRAWS; d++)
        of_fit +=
            pow(sum_over(attribution->draws[d], states, n_states) - value, 2) / ATTRIBUTION_DRAWS;
    /* The total is fixed, so these states' error cannot be larger than that of all the other
     * states. */
    double own = sum_over(attribution->variance, states, n_states), others = -own;
    for (guint state = 0; state < attribution->n_states; state++)
        others += attribution->variance[state];
    double margin = 2 * sqrt(of_fit + CLAMP(others, 0, own) + pow(LEAST_DOUBT * value, 2));
    /* States that cannot be told from each other may still be known well together. */
    gboolean is_by_time =
        sum_over(attribution->by_time, states, n_states) > value / 2 && margin > 0.15 * value;
    return (Portion){.value = value,
                     .low = MAX(value - margin, 0),
                     .high = value + margin,
                     .is_by_time = is_by_time};
}
