/* The PASS model, and fitting it. */
#include "check.h"
#include "model/fit/pass_fit.h"
#include "model/pass_json.h"

static const PassModel TRUTH = {1000, {24, 0.6}, {1.2, 2.4, 0.7, 2.5, 8, .base_w = 20}};
static const double CLOCKS_MHZ[] = {1200, 1500, 1800, 2100, 2400, 2700, 3000};

static PassPoint run_of(const PassModel *model, double nodes, double mhz)
{
    double time_s = model->time_s / scaling_speedup(&model->scaling, nodes) *
                    response_slowdown(&model->response, mhz / 1e3);
    return (PassPoint){nodes, mhz, 0, time_s, response_power_w(&model->response, mhz / 1e3)};
}

static GArray *runs_of(const PassModel *model, int most_nodes, size_t n_clocks)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(PassPoint));
    for (int nodes = 1; nodes <= most_nodes; nodes *= 2) {
        for (size_t i = 0; i < n_clocks; i++) {
            PassPoint point = run_of(model, nodes, CLOCKS_MHZ[i]);
            g_array_append_val(points, point);
        }
    }
    return points;
}

static PassFit fit_of(const GArray *points)
{
    return pass_fit((PassPoint *)points->data, points->len, NULL);
}

static void downey_follows_its_published_cases(void)
{
    assert_close(scaling_speedup(&(Scaling){32, 0.5}, 16), 32.0 * 16 / (32 + 0.25 * 15), 1e-12);
    assert_close(scaling_speedup(&(Scaling){32, 0.5}, 48), 32.0 * 48 / (15.75 + 36), 1e-12);
    assert_close(scaling_speedup(&(Scaling){32, 0.5}, 64), 32, 1e-12);
    assert_close(scaling_speedup(&(Scaling){32, 2}, 16), 16.0 * 32 * 3 / (2 * 47 + 32), 1e-12);
    assert_close(scaling_speedup(&(Scaling){32, 2}, 95), 32, 1e-12);
    assert_close(scaling_speedup(&(Scaling){10, INFINITY}, 4), 1 / (0.1 + 0.9 / 4), 1e-12);
}

static void a_cap_allows_the_clock_that_draws_it(void)
{
    const Response *response = &TRUTH.response;
    double cap_w = 20 + 8 * 1.8 + 2.5 * pow(1.8, 3);
    assert_close(response_clock_ghz(response, cap_w), 1.8, 1e-9);
    assert_close(response_speed(response, cap_w, 200), 1 / (0.3 + 0.7 * 2.4 / 1.8), 1e-9);
    assert_close(response_speed(response, 100, 200), 1, 0);
    assert_close(response_speed(&(Response){0}, 50, 200), 0.25, 0);
}

static void any_model_is_recovered_from_its_own_runs(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 40; i++) {
        PassModel truth = TRUTH;
        truth.scaling =
            (Scaling){g_rand_double_range(random, 4, 40), g_rand_double_range(random, 0, 2)};
        truth.response.knee_ghz = g_rand_double_range(random, 1.9, 3);
        truth.response.cpu_part = g_rand_double_range(random, 0.1, 1);
        g_autoptr(GArray) points = runs_of(&truth, 256, G_N_ELEMENTS(CLOCKS_MHZ));
        PassFit fit = fit_of(points);
        for (int nodes = 3; nodes < 250; nodes *= 3) {
            PassPoint expected = run_of(&truth, nodes, 1650), got = run_of(&fit.model, nodes, 1650);
            assert_close(got.time_s, expected.time_s, 1e-3);
            assert_close(got.power_w, expected.power_w, 1e-6);
        }
    }
}

static void few_points_get_a_simpler_form_or_none(void)
{
    g_autoptr(GArray) points = runs_of(&TRUTH, 4, 2);
    PassModel model = fit_of(points).model;
    g_assert_true(isinf(model.scaling.variance));
    assert_close(model.response.knee_ghz, 1.5, 1e-12);
    g_assert_cmpfloat(model.response.cubic_w * model.response.linear_w, ==, 0);
    assert_close(response_power_w(&model.response, 1.5), run_of(&TRUTH, 1, 1500).power_w, 1e-9);

    model = pass_fit((PassPoint[]){{4, .time_s = 10}, {4, .time_s = 12}}, 2, NULL).model;
    g_assert_false(scaling_is_known(&model.scaling) || response_has_power(&model.response));
    assert_close(model.time_s, 11, 1e-12);
    g_assert_cmpint(pass_fit(NULL, 0, NULL).n_runs, ==, 0);
}

static void a_clock_that_changed_only_with_the_size_is_not_fitted(void)
{
    const PassPoint points[] = {run_of(&TRUTH, 1, 2400), run_of(&TRUTH, 2, 2400),
                                run_of(&TRUTH, 8, 1200)};
    PassFit fit = pass_fit(points, 3, NULL);
    g_assert_cmpint(fit.n_runs, ==, 2);
    g_assert_false(response_has_power(&fit.model.response));
}

static void caps_are_fitted_up_to_the_power_that_was_drawn(void)
{
    const PassPoint points[] = {{2, 0, 0, 100, 120}, {2, 0, 500, 100, 120}, {2, 0, 60, 150, 60}};
    PassFit fit = pass_fit(points, 3, NULL);
    g_assert_true(fit.is_by_cap);
    assert_close(response_speed(&fit.model.response, 60, 200), 100.0 / 150, 1e-6);
    assert_close(response_speed(&fit.model.response, 120, 200), 1, 1e-9);
    assert_close(response_drawn_w(&fit.model.response, 200), 120, 1e-9);
}

static void the_cost_of_accesses_shows_between_applications(void)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(PassPoint));
    for (int app = 0; app < 6; app++) {
        for (size_t i = 0; i < 5; i++) {
            PassPoint point = run_of(&TRUTH, 1, CLOCKS_MHZ[i]);
            point.accesses[PASS_L2] = 1e12 * (1 + app % 3);
            point.accesses[PASS_MEMORY] = 1e11 * (1 + app);
            point.power_w += (1e-9 * point.accesses[PASS_L2] + 2e-8 * point.accesses[PASS_MEMORY]) /
                             point.time_s;
            g_array_append_val(points, point);
        }
    }
    double access_j[PASS_N_LEVELS];
    pass_fit_access_j((PassPoint *)points->data, points->len, access_j);
    assert_close(access_j[PASS_L2], 1e-9, 1e-6);
    assert_close(access_j[PASS_MEMORY], 2e-8, 1e-6);
    Response response = pass_fit((PassPoint *)points->data, 5, access_j).model.response;
    assert_close(response.access_w[PASS_MEMORY], 2, 1e-5);
    assert_close(response.cubic_w, 2.5, 1e-4);
}

static void the_held_out_error_is_not_the_fitted_one(void)
{
    /* Any two of these are on an Amdahl curve that misses the third. */
    const PassPoint points[] = {{1, .time_s = 100}, {2, .time_s = 60}, {4, .time_s = 50}};
    double misses = (1 - 80.0 / 100) + (200.0 / 3 / 60 - 1) + (1 - 40.0 / 50);
    assert_close(pass_fit_held_out(points, 3, NULL).time, misses / 3, 1e-4);
    g_assert_true(isnan(pass_fit_held_out(points, 2, NULL).time));
}

static void a_model_survives_its_file(void)
{
    g_autoptr(json_t) profile = pass_to_json(&TRUTH);
    PassModel model;
    g_assert_true(pass_from_json(profile, &model));
    g_assert_cmpmem(&model, sizeof model, &TRUTH, sizeof TRUTH);
    json_object_set_new(json_object_get(profile, "clock"), "knee", json_real(0.5));
    g_assert_false(pass_from_json(profile, &model));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(downey_follows_its_published_cases);
    ADD_TEST(a_cap_allows_the_clock_that_draws_it);
    ADD_TEST(any_model_is_recovered_from_its_own_runs);
    ADD_TEST(few_points_get_a_simpler_form_or_none);
    ADD_TEST(a_clock_that_changed_only_with_the_size_is_not_fitted);
    ADD_TEST(caps_are_fitted_up_to_the_power_that_was_drawn);
    ADD_TEST(the_cost_of_accesses_shows_between_applications);
    ADD_TEST(the_held_out_error_is_not_the_fitted_one);
    ADD_TEST(a_model_survives_its_file);
    return g_test_run();
}
