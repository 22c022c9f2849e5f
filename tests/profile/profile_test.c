#include "check.h"
#include "profile/attribution/attribute.h"
#include "profile/profile.h"

static Profile *profile_with_one_gauge(void)
{
    g_autoptr(GArray) gauges = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Gauge)), 1);
    return profile_new(gauges);
}

static double *times_s(const Profile *profile)
{
    return occupancy_times_s(&(Occupancy){
        profile->time_s->len - 1, profile->states->len, (double *)profile->time_s->data,
        (uint32_t *)profile->first->data, (StatePart *)profile->presences->data});
}

/* The gauge reports a hundred samples late. */
static void a_long_job_keeps_its_totals_in_bounded_memory(void)
{
    enum {
        SAMPLES = 200000,
        LATE = 100,
    };
    g_autoptr(Profile) profile = profile_with_one_gauge();
    guint a = profile_state(profile, PROFILE_ROOT, &(ProbeState){.kind = STATE_USER}, "a");
    guint b = profile_state(profile, a, &(ProbeState){.kind = STATE_USER}, "b");
    for (int i = 1; i <= SAMPLES + LATE; i++) {
        if (i <= SAMPLES) {
            profile_at(profile, a)->share_s += 3;
            profile_at(profile, b)->share_s += 1;
            profile_sample(profile, i * 1e-3, i == SAMPLES);
        }
        double time_s = (i - LATE) * 1e-3;
        profile_settle(profile, time_s, &(GaugeTotal){50 * time_s, 25 * time_s});
        g_assert_cmpuint(profile->time_s->len, <, 9000);
    }

    g_autofree double *held_s = times_s(profile);
    assert_close(held_s[a], 150, 1e-6);
    assert_close(held_s[b], 50, 1e-6);
    g_assert_cmpuint(profile->totals->len, ==, profile->time_s->len);
    for (guint i = 0; i < profile->time_s->len; i++)
        assert_close(g_array_index(profile->totals, GaugeTotal, i).counted,
                     50 * g_array_index(profile->time_s, double, i), 1e-12);
}

static void time_that_is_taken_back_is_owed(void)
{
    g_autoptr(Profile) profile = profile_with_one_gauge();
    guint a = profile_state(profile, PROFILE_ROOT, &(ProbeState){.kind = STATE_USER}, "a");
    const double shares_s[] = {1, -1, 1, 1};
    for (int i = 0; i < 4; i++) {
        profile_at(profile, a)->share_s += shares_s[i];
        profile_sample(profile, i + 1, FALSE);
    }
    g_autofree double *held_s = times_s(profile);
    assert_close(held_s[a], 2, 1e-9);
    assert_close(held_s[PROFILE_ROOT], 2, 1e-9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_long_job_keeps_its_totals_in_bounded_memory);
    ADD_TEST(time_that_is_taken_back_is_owed);
    return g_test_run();
}
