#include "profile/explain/state_energy.h"

#include <math.h>

#define gauge_at(profile, g) (&g_array_index((profile)->gauges, Gauge, g))

GArray *states_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(guint));
}

static Attribution *attribute_gauge(const Profile *profile, const Occupancy *occupancy, guint g)
{
    guint n = profile->time_s->len;
    g_autofree double *counted = g_new(double, n);
    g_autofree double *charged = g_new(double, n);
    for (guint i = 0; i < n; i++) {
        GaugeTotal total = g_array_index(profile->totals, GaugeTotal, i * profile->gauges->len + g);
        counted[i] = total.counted;
        charged[i] = total.charged;
    }
    return attribute(occupancy, &(Signal){counted, charged, gauge_at(profile, g)->refresh_s});
}

StateEnergy *state_energy_new(const Profile *profile)
{
    guint n = profile->states->len;
    g_autofree guint *family = g_new(guint, n);
    for (guint state = 0; state < n; state++)
        family[state] = profile_at(profile, state)->kind;
    Occupancy occupancy = {
        .n_windows = profile->time_s->len - 1,
        .n_states = n,
        .time_s = (double *)profile->time_s->data,
        .first = (uint32_t *)profile->first->data,
        .presences = (StatePart *)profile->presences->data,
        .family = family,
    };

    StateEnergy *state_energy = g_new(StateEnergy, 1);
    *state_energy =
        (StateEnergy){.profile = profile,
                      .held_s = occupancy_times_s(&occupancy),
                      .energy = attribution_new(n),
                      .by_gauge = g_ptr_array_new_with_free_func((GDestroyNotify)attribution_free)};
    for (guint g = 0; g < profile->gauges->len; g++) {
        Attribution *attribution = attribute_gauge(profile, &occupancy, g);
        g_ptr_array_add(state_energy->by_gauge, attribution);
        if (gauge_at(profile, g)->kind == GAUGE_ENERGY)
            attribution_add(state_energy->energy, attribution);
    }
    return state_energy;
}

void state_energy_free(StateEnergy *state_energy)
{
    g_free(state_energy->held_s);
    attribution_free(state_energy->energy);
    g_ptr_array_unref(state_energy->by_gauge);
    g_free(state_energy);
}

static Portion portion_of(const Attribution *attribution, const GArray *states)
{
    return attribution_portion(attribution, (guint *)states->data, states->len);
}

/* Widens a range by the sensors' own uncertainty. That is independent of the fit's, so the
 * ratios add in quadrature. */
static Portion widened(Portion portion, double low, double high)
{
    double value = portion.value;
    if (value > 0) {
        portion.low = value / exp(hypot(log(portion.low / value), log(MIN(low / value, 1))));
        portion.high = value * exp(hypot(log(portion.high / value), log(MAX(high / value, 1))));
    }
    return portion;
}

Portion state_energy_energy(const StateEnergy *state_energy, const GArray *states)
{
    Portion energy = portion_of(state_energy->energy, states);
    double low_j = 0, high_j = 0;
    for (guint g = 0; energy.value > 0 && g < state_energy->by_gauge->len; g++) {
        const Gauge *gauge = gauge_at(state_energy->profile, g);
        double energy_j = portion_of(state_energy->by_gauge->pdata[g], states).value;
        low_j += gauge->kind == GAUGE_ENERGY ? energy_j * gauge->low : 0;
        high_j += gauge->kind == GAUGE_ENERGY ? energy_j * gauge->high : 0;
    }
    return widened(energy, low_j, high_j);
}

json_t *state_energy_figures(const StateEnergy *state_energy, const GArray *states)
{
    double time_s = 0;
    for (guint i = 0; i < states->len; i++)
        time_s += state_energy->held_s[g_array_index(states, guint, i)];
    Portion energy = state_energy_energy(state_energy, states);
    return json_pack("{sf sf s[ff] ss*}", "time_s", time_s, "energy_j", energy.value, "range_j",
                     energy.low, energy.high, "split", energy.is_by_time ? "time" : NULL);
}

static json_t *member_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static void add_number(json_t *object, const char *key, double amount)
{
    json_object_set_new(object, key, json_real(json_get_number(object, key) + amount));
}

void state_energy_add_gauges(const StateEnergy *state_energy, const GArray *states, json_t *figures)
{
    static const char *const GROUPS[] = {"components", "details", "counters"};
    for (guint g = 0; g < state_energy->by_gauge->len; g++) {
        const Gauge *gauge = gauge_at(state_energy->profile, g);
        Portion portion = portion_of(state_energy->by_gauge->pdata[g], states);
        portion = widened(portion, portion.value * gauge->low, portion.value * gauge->high);
        json_t *entry = member_object(member_object(figures, GROUPS[gauge->kind]), gauge->name);
        const char *range_key = gauge->kind == GAUGE_EVENTS ? "range" : "range_j";
        json_t *range = json_object_get(entry, range_key);
        add_number(entry, gauge->kind == GAUGE_EVENTS ? "count" : "energy_j", portion.value);
        json_object_set_new(entry, range_key,
                            json_pack("[ff]",
                                      json_number_value(json_array_get(range, 0)) + portion.low,
                                      json_number_value(json_array_get(range, 1)) + portion.high));
    }
}
