#include "profile/profile.h"

#include <string.h>

enum {
    MAX_WINDOWS = 8192,
    MAX_PRESENCES = 256 * 1024,
};

#define ARRAYS(p)                                                                                  \
    {                                                                                              \
        (p)->states, (p)->texts, (p)->gauges, (p)->rank_times, (p)->time_s, (p)->first,            \
            (p)->presences, (p)->totals                                                            \
    }
#define ARRAY_OF(Type) g_array_new(FALSE, TRUE, sizeof(Type))

Profile *profile_new(const GArray *gauges)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .states = g_array_set_size(ARRAY_OF(ProfileState), PROFILE_COMPUTE + 1),
        .texts = g_array_set_size(ARRAY_OF(char), 1),
        .gauges = ARRAY_OF(Gauge),
        .rank_times = ARRAY_OF(RankTime),
        .time_s = g_array_set_size(ARRAY_OF(double), 1),
        .first = g_array_set_size(ARRAY_OF(uint32_t), 1),
        .presences = ARRAY_OF(StatePart),
        .totals = g_array_set_size(ARRAY_OF(GaugeTotal), gauges ? gauges->len : 0),
        .index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .n_settled = 1,
    };
    if (gauges)
        g_array_append_vals(profile->gauges, gauges->data, gauges->len);
    return profile;
}

void profile_free(Profile *profile)
{
    GArray *arrays[] = ARRAYS(profile);
    for (guint i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_hash_table_unref(profile->index);
    g_free(profile);
}

guint profile_state(Profile *profile, guint parent, const ProbeState *key, const char *text)
{
    g_autofree char *name = g_strdup_printf("%u %u %u %" G_GINT64_MODIFIER "x %s", parent,
                                            key->kind, key->team, key->address, text);
    guint state = GPOINTER_TO_UINT(g_hash_table_lookup(profile->index, name));
    if (state || profile->states->len == PROFILE_MAX_STATES)
        return state;
    state = profile->states->len;
    ProfileState added = {.parent = parent,
                          .kind = key->kind,
                          .team = key->team,
                          .text = profile->texts->len,
                          .address = key->address};
    g_array_append_val(profile->states, added);
    g_array_append_vals(profile->texts, text, strlen(text) + 1);
    g_hash_table_insert(profile->index, g_steal_pointer(&name), GUINT_TO_POINTER(state));
    return state;
}

static double window_start_s(const Profile *profile)
{
    return g_array_index(profile->time_s, double, profile->time_s->len - 1);
}

static void close_window(Profile *profile, double time_s)
{
    double length_s = time_s - window_start_s(profile);
    for (guint state = 0; state < profile->states->len; state++) {
        StatePart presence = {state, profile_at(profile, state)->held_s / length_s};
        profile_at(profile, state)->held_s = 0;
        if (presence.part > 0)
            g_array_append_val(profile->presences, presence);
    }
    g_array_append_val(profile->time_s, time_s);
    g_array_append_val(profile->first, profile->presences->len);
}

void profile_settle(Profile *profile, double time_s, const GaugeTotal *totals)
{
    for (; profile->n_settled < profile->time_s->len &&
           g_array_index(profile->time_s, double, profile->n_settled) <= time_s;
         profile->n_settled++)
        g_array_append_vals(profile->totals, totals, profile->gauges->len);
}

/* Merges the settled windows until they are twice as long as the mean was. */
static void coarsen(Profile *profile)
{
    guint n = profile->time_s->len - 1, width = profile->gauges->len;
    guint n_settled = profile->n_settled;
    profile->n_settled = 1;
    profile->least_window_s = 1.9 * window_start_s(profile) / n;
    g_autoptr(GArray) time_s = profile->time_s, first = profile->first;
    g_autoptr(GArray) presences = profile->presences, totals = profile->totals;
    profile->time_s = g_array_set_size(ARRAY_OF(double), 1);
    profile->first = g_array_set_size(ARRAY_OF(uint32_t), 1);
    profile->presences = ARRAY_OF(StatePart);
    profile->totals = g_array_set_size(ARRAY_OF(GaugeTotal), width);

    for (guint w = 0, i = 0; w < n; w++) {
        double end_s = g_array_index(time_s, double, w + 1);
        for (; i < g_array_index(first, uint32_t, w + 1); i++) {
            StatePart presence = g_array_index(presences, StatePart, i);
            profile_at(profile, presence.state)->held_s +=
                presence.part * (end_s - g_array_index(time_s, double, w));
        }
        if (w + 2 >= n_settled || end_s - window_start_s(profile) >= profile->least_window_s)
            close_window(profile, end_s);
        if (w + 1 < n_settled)
            profile_settle(profile, end_s, &g_array_index(totals, GaugeTotal, (w + 1) * width));
    }
}

void profile_sample(Profile *profile, double time_s, gboolean is_last)
{
    if (time_s <= profile->sampled_s)
        return;
    double length_s = time_s - profile->sampled_s;
    profile->sampled_s = time_s;

    /* A thread that reports late can reduce a state's time. The deficit is carried to later
     * samples. */
    double shares_s = 0;
    for (guint i = 0; i < profile->states->len; i++)
        shares_s += MAX(profile_at(profile, i)->share_s, 0);
    if (shares_s == 0)
        profile_at(profile, PROFILE_ROOT)->held_s += length_s;
    for (guint i = 0; i < profile->states->len; i++) {
        ProfileState *state = profile_at(profile, i);
        if (state->share_s > 0) {
            state->held_s += length_s * state->share_s / shares_s;
            state->share_s = 0;
        }
    }

    if (is_last || time_s - window_start_s(profile) >= profile->least_window_s) {
        close_window(profile, time_s);
        if (profile->n_settled > MAX_WINDOWS ||
            g_array_index(profile->first, uint32_t, profile->n_settled - 1) > MAX_PRESENCES)
            coarsen(profile);
    }
}

gboolean profile_write(const Profile *profile, FILE *stream)
{
    GArray *arrays[] = ARRAYS(profile);
    for (guint i = 0; i < G_N_ELEMENTS(arrays); i++) {
        fwrite(&arrays[i]->len, sizeof(guint), 1, stream);
        if (arrays[i]->len)
            fwrite(arrays[i]->data, g_array_get_element_size(arrays[i]), arrays[i]->len, stream);
    }
    return fflush(stream) == 0 && !ferror(stream);
}

Profile *profile_read(FILE *stream)
{
    g_autoptr(Profile) profile = profile_new(NULL);
    GArray *arrays[] = ARRAYS(profile);
    for (guint i = 0; i < G_N_ELEMENTS(arrays); i++) {
        guint length;
        if (fread(&length, sizeof length, 1, stream) != 1)
            return NULL;
        g_array_set_size(arrays[i], length);
        if (length &&
            fread(arrays[i]->data, g_array_get_element_size(arrays[i]), length, stream) != length)
            return NULL;
    }
    return g_steal_pointer(&profile);
}
