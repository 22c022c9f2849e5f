#include "profile/attribution/attribute.h"

#include <math.h>
#include <string.h>

#include "profile/attribution/powers.h"
#include "profile/attribution/updates.h"

/* A window group spans at least this many counter updates. Over fewer, the age of a reading
 * matters more than the states do. */
#define UPDATES_PER_STRETCH 12
/* The relative error that a fit may have without it showing in the residuals. */
#define UNSEEN_ERROR 0.045

enum {
    OWN_COLUMNS = 40,
};

typedef struct {
    const Occupancy *occupancy;
    const Signal *signal;
    guint n_columns;
    guint *column; /* of each state */
    gboolean *is_merged;
} ColumnLayout;

static double window_s(const Occupancy *occupancy, guint w)
{
    return occupancy->time_s[w + 1] - occupancy->time_s[w];
}

double *occupancy_times_s(const Occupancy *occupancy)
{
    double *times_s = g_new0(double, occupancy->n_states);
    for (guint w = 0; w < occupancy->n_windows; w++) {
        for (guint i = occupancy->first[w]; i < occupancy->first[w + 1]; i++)
            times_s[occupancy->presences[i].state] +=
                occupancy->presences[i].part * window_s(occupancy, w);
    }
    return times_s;
}

static int by_falling_time(gconstpointer a, gconstpointer b, gpointer times)
{
    double difference = ((double *)times)[*(guint *)b] - ((double *)times)[*(guint *)a];
    return (difference > 0) - (difference < 0);
}

/* The longest states get a column each, and the rest one for each family. */
static void choose_columns(ColumnLayout *layout)
{
    const Occupancy *occupancy = layout->occupancy;
    g_autofree double *times_s = occupancy_times_s(occupancy);
    g_autofree guint *order = g_new(guint, occupancy->n_states);
    for (guint state = 0; state < occupancy->n_states; state++)
        order[state] = state;
    g_qsort_with_data(order, occupancy->n_states, sizeof *order, by_falling_time, times_s);

    g_autoptr(GHashTable) families = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < occupancy->n_states && times_s[order[i]] > 0; i++) {
        gpointer family = GUINT_TO_POINTER(occupancy->family[order[i]]);
        layout->is_merged[order[i]] = i >= OWN_COLUMNS;
        if (i < OWN_COLUMNS) {
            layout->column[order[i]] = layout->n_columns++;
            continue;
        }
        if (!g_hash_table_contains(families, family))
            g_hash_table_insert(families, family, GUINT_TO_POINTER(layout->n_columns++));
        layout->column[order[i]] = GPOINTER_TO_UINT(g_hash_table_lookup(families, family));
    }
}

static double *accumulate(const ColumnLayout *layout)
{
    const Occupancy *occupancy = layout->occupancy;
    guint k = layout->n_columns;
    double *occupied_s = g_new0(double, (occupancy->n_windows + 1) * k);
    for (guint w = 0; w < occupancy->n_windows; w++) {
        double *row = memcpy(occupied_s + (w + 1) * k, occupied_s + w * k, k * sizeof *row);
        for (guint i = occupancy->first[w]; i < occupancy->first[w + 1]; i++)
            row[layout->column[occupancy->presences[i].state]] +=
                occupancy->presences[i].part * window_s(occupancy, w);
    }
    return occupied_s;
}

/* Fits the readings at least `least_s` apart, each against the occupancy of `age_s` earlier. */
static Powers *fit_at_ages(const ColumnLayout *layout, const double *occupied_s,
                           const double *age_s, double least_s)
{
    const double *time_s = layout->occupancy->time_s;
    guint n = layout->occupancy->n_windows + 1, k = layout->n_columns;
    g_autofree double *rows = g_new0(double, (n + 2) * k);
    g_autofree double *counted = g_new0(double, n + 2);
    Totals totals = {.n = 0, .columns = k, .occupied_s = rows, .counted = counted};
    double previous_s = -INFINITY;
    for (guint i = 0, w = 0; i < n; i++) {
        double at_s = time_s[i] - age_s[i];
        if (!(at_s >= time_s[0] && at_s > previous_s + least_s))
            continue;
        while (w + 2 < n && time_s[w + 1] < at_s)
            w++;
        double part = (at_s - time_s[w]) / window_s(layout->occupancy, w);
        for (guint j = 0; j < k; j++)
            rows[totals.n * k + j] =
                (1 - part) * occupied_s[w * k + j] + part * occupied_s[(w + 1) * k + j];
        counted[totals.n++] = layout->signal->counted[i];
        previous_s = at_s;
    }
    if (totals.n < 2) { /* the whole run is one window */
        memset(rows, 0, k * sizeof *rows);
        memcpy(rows + k, occupied_s + (n - 1) * k, k * sizeof *rows);
        counted[0] = layout->signal->counted[0];
        counted[1] = layout->signal->counted[n - 1];
        totals.n = 2;
    }
    return powers_fit(&totals);
}

static Powers *fit(const ColumnLayout *layout)
{
    const Signal *signal = layout->signal;
    guint n = layout->occupancy->n_windows + 1, k = layout->n_columns;
    g_autofree double *occupied_s = accumulate(layout);
    g_autofree double *age_s = g_new0(double, n);
    for (guint i = 0; i < n; i++)
        age_s[i] = signal->refresh_s / 2;
    /* A slow sensor would leave too few windows. */
    double least_s = MIN(UPDATES_PER_STRETCH * signal->refresh_s, 3 * signal->refresh_s + 0.01);
    Powers *powers = fit_at_ages(layout, occupied_s, age_s, least_s);
    if (signal->refresh_s < 0.5e-3 || signal->refresh_s > 2e-3)
        return powers;

    g_autofree double *predicted = g_new0(double, n);
    for (guint i = 0; i < n * k; i++)
        predicted[i / k] += occupied_s[i] * powers->power[i % k];
    if (!updates_find(n, layout->occupancy->time_s, signal->counted, predicted, age_s))
        return powers;
    powers_free(powers);
    return fit_at_ages(layout, occupied_s, age_s, 0.25e-3);
}

/* The states of a few windows together. */
typedef struct {
    guint n;
    guint *states;
    double *time_s; /* by state */
    double length_s, counted, charged;
} WindowGroup;

/* A total as it would have been if the counter had updated exactly at the sample. */
static double fresh(const ColumnLayout *layout, const double *totals, guint i)
{
    if (i == 0 || i == layout->occupancy->n_windows)
        return totals[i];
    double part = layout->signal->refresh_s / 2 / window_s(layout->occupancy, i);
    return totals[i] + MIN(part, 1) * (totals[i + 1] - totals[i]);
}

/* Gathers the stretch that starts at window w, and returns the next one's start. */
static guint stretch_gather(WindowGroup *stretch, const ColumnLayout *layout, guint w)
{
    const Occupancy *occupancy = layout->occupancy;
    const Signal *signal = layout->signal;
    while (stretch->n > 0)
        stretch->time_s[stretch->states[--stretch->n]] = 0;
    double least_s = MIN(UPDATES_PER_STRETCH * signal->refresh_s, signal->refresh_s + 0.01);
    guint start = w;
    do {
        for (guint i = occupancy->first[w]; i < occupancy->first[w + 1]; i++) {
            StatePart presence = occupancy->presences[i];
            if (presence.part > 0 && stretch->time_s[presence.state] == 0)
                stretch->states[stretch->n++] = presence.state;
            stretch->time_s[presence.state] += presence.part * window_s(occupancy, w);
        }
        stretch->length_s = occupancy->time_s[++w] - occupancy->time_s[start];
    } while (w < occupancy->n_windows && stretch->length_s < least_s);
    stretch->counted = fresh(layout, signal->counted, w) - fresh(layout, signal->counted, start);
    stretch->charged = fresh(layout, signal->charged, w) - fresh(layout, signal->charged, start);
    return w;
}

/* A state's predicted count. Never quite zero, so that whatever was counted goes somewhere. */
static double weight_of(const WindowGroup *stretch, const ColumnLayout *layout, const double *power,
                        guint state)
{
    return stretch->time_s[state] * (power ? power[layout->column[state]] + 1e-12 : 1);
}

/* Adds each state's part of a stretch, by time where `power` is NULL. Returns the prediction. */
static double share_out(const WindowGroup *stretch, const ColumnLayout *layout, const double *power,
                        double *amounts)
{
    double predicted = 0;
    for (guint i = 0; i < stretch->n; i++)
        predicted += weight_of(stretch, layout, power, stretch->states[i]);
    for (guint i = 0; i < stretch->n; i++)
        amounts[stretch->states[i]] +=
            stretch->charged * weight_of(stretch, layout, power, stretch->states[i]) / predicted;
    return predicted;
}

/* Adds two uncertainties. What the fit leaves unexplained could belong to any state in the
 * group. And wherever a state starts or ends, the counter lags by up to one update. */
static void add_doubt(const WindowGroup *stretch, const ColumnLayout *layout, const Powers *powers,
                      double predicted, double *last_part, Attribution *result)
{
    double misfit = fabs(stretch->counted - predicted) / MAX(stretch->counted, predicted);
    double lag = MIN(layout->signal->refresh_s / stretch->length_s, 1);
    for (guint i = 0; i < stretch->n; i++) {
        guint state = stretch->states[i];
        double part = weight_of(stretch, layout, powers->power, state) / predicted;
        double merged = layout->is_merged[state] ? 0.2 * part : 0;
        double change = (part - last_part[state]) * lag;
        result->variance[state] +=
            stretch->charged * stretch->charged *
            ((misfit * misfit * part + merged * merged) * (1 - part) + change * change / 3);
        last_part[state] = part;
        if (part < 0.9 && (layout->is_merged[state] || powers->is_unknown[layout->column[state]]))
            result->by_time[state] += stretch->charged * part;
    }
}

Attribution *attribute(const Occupancy *occupancy, const Signal *signal)
{
    guint n = occupancy->n_states;
    Attribution *result = attribution_new(n);
    g_autofree guint *column = g_new0(guint, n);
    g_autofree gboolean *is_merged = g_new0(gboolean, n);
    ColumnLayout layout = {.occupancy = occupancy,
                           .signal = signal,
                           .n_columns = 0,
                           .column = column,
                           .is_merged = is_merged};
    choose_columns(&layout);
    if (layout.n_columns == 0)
        return result;
    g_autoptr(Powers) powers = fit(&layout);

    g_autofree guint *states = g_new(guint, n);
    g_autofree double *time_s = g_new0(double, n);
    g_autofree double *equal = g_new0(double, n);
    g_autofree double *last_part = g_new0(double, n);
    WindowGroup stretch = {.n = 0, .states = states, .time_s = time_s};
    for (guint w = 0; w < occupancy->n_windows;) {
        w = stretch_gather(&stretch, &layout, w);
        double predicted = share_out(&stretch, &layout, powers->power, result->amount);
        add_doubt(&stretch, &layout, powers, predicted, last_part, result);
        share_out(&stretch, &layout, NULL, equal);
        for (guint d = 0; d < ATTRIBUTION_DRAWS; d++)
            share_out(&stretch, &layout, powers->draws[d], result->draws[d]);
    }
    for (guint d = 0; d < ATTRIBUTION_DRAWS; d++) {
        for (guint state = 0; state < n; state++)
            result->draws[d][state] +=
                (d % 2 ? 1 : -1) * UNSEEN_ERROR * (result->amount[state] - equal[state]);
    }
    return result;
}
