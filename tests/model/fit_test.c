#include "check.h"
#include "model/fit/least_squares.h"

enum {
    ROWS = 1000
};

/* y = 3 + 2 t, on the columns 1, 5 (which adds nothing) and t. */
static LinearProblem line(double x[ROWS][3], double y[ROWS])
{
    for (int t = 0; t < ROWS; t++) {
        x[t][0] = 1;
        x[t][1] = 5;
        x[t][2] = t;
        y[t] = 3 + 2 * t;
    }
    return (LinearProblem){ROWS, 3, &x[0][0], y};
}

static void a_dependent_column_is_left_out(void)
{
    double x[ROWS][3];
    double y[ROWS];
    LinearProblem problem = line(x, y);
    g_autoptr(LinearFit) fit = least_squares(&problem);
    g_assert_cmpuint(fit->rank, ==, 2);
    g_assert_true(fit->is_dependent[1]);
    assert_close(fit->coefficients[0], 3, 1e-10);
    assert_close(fit->coefficients[2], 2, 1e-12);
    assert_close(fit->inverse_gram[8], 12.0 / (ROWS * (ROWS * ROWS - 1.0)), 1e-10);
}

static void weights_and_penalties_shift_a_mean(void)
{
    const double ones[] = {1, 1};
    const double y[] = {10, 20};
    const double weights[] = {3, 1};
    const double penalty = 1;
    g_autoptr(LinearFit) fit = least_squares(&(LinearProblem){2, 1, ones, y, weights, &penalty});
    assert_close(fit->coefficients[0], (3 * 10 + 20) / (3 + 1 + penalty), 1e-12);
}

static void a_robust_fit_ignores_outliers(void)
{
    double x[ROWS][3];
    double y[ROWS];
    LinearProblem problem = line(x, y);
    for (int t = 0; t < ROWS; t += 20)
        y[t] += 1000;
    g_autoptr(LinearFit) plain = least_squares(&problem);
    g_autoptr(LinearFit) robust = least_squares_robust(&problem, 0.1);
    g_assert_cmpfloat(plain->coefficients[0], >, 40);
    assert_close(robust->coefficients[0], 3, 0.01);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_dependent_column_is_left_out);
    ADD_TEST(weights_and_penalties_shift_a_mean);
    ADD_TEST(a_robust_fit_ignores_outliers);
    return g_test_run();
}
