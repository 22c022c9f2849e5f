/* Loops on real threads: every iteration once, failures, and what is refused. */
#include <errno.h>
#include <joulery/loop.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JouleryLoop, joulery_loop_free)

#define assert_ok(call) g_assert_cmpint(call, ==, 0)
#define assert_refused(loop, call, code, words)                                                    \
    do {                                                                                           \
        g_assert_cmpint(call, ==, code);                                                           \
        g_assert_nonnull(strstr(joulery_loop_error(loop), words));                                 \
    } while (0)

enum {
    MOST = 3000,
};

static _Atomic unsigned visits[MOST];

/* `data`, if any, is the status to return without doing anything. */
static int visit(size_t begin, size_t end, void *data)
{
    g_assert_cmpuint(begin, <, end);
    errno = EDOM;
    if (data && *(int *)data)
        return *(int *)data;
    for (size_t i = begin; i < end; i++)
        visits[i]++;
    return 0;
}

static void assert_runs_once(JouleryLoop *loop, size_t begin, size_t end)
{
    memset(visits, 0, sizeof visits);
    errno = ENOTTY;
    assert_ok(joulery_loop_run_range(loop, begin, end));
    g_assert_cmpint(errno, ==, ENOTTY);
    for (size_t i = 0; i < MOST; i++)
        g_assert_cmpuint(visits[i], ==, i >= begin && i < end);
}

static JouleryShare share_of(const JouleryLoop *loop, size_t device)
{
    JouleryShare share;
    g_assert_true(joulery_loop_share(loop, device, &share));
    return share;
}

static JouleryLoop *new_pair(JoulerySchedule schedule, JouleryObjective objective, int *statuses)
{
    JouleryLoop *loop = joulery_loop_new(schedule, objective);
    assert_ok(joulery_loop_add_device(loop, "a", visit, statuses));
    assert_ok(joulery_loop_add_team(loop, "b", 3, visit, statuses ? statuses + 1 : NULL));
    return loop;
}

static void every_iteration_runs_once(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned seed = 0; seed < 60; seed++) {
        g_autoptr(JouleryLoop) loop = joulery_loop_new(seed % 4, seed % 3);
        assert_ok(joulery_loop_set_idle_power(loop, 50));
        assert_ok(joulery_loop_set_divisions(loop, 1 + seed % 7));
        assert_ok(joulery_loop_set_budget(loop, seed % 5 ? INFINITY : 160));
        int statuses[5] = {0};
        for (unsigned pass = 0, n = 0; pass < 25; pass++) {
            if (n < G_N_ELEMENTS(statuses) && (pass == 0 || g_rand_boolean(random))) {
                char name[] = {(char)('a' + n), 0};
                assert_ok(
                    joulery_loop_add_team(loop, name, 1 + (seed + n) % 3, visit, &statuses[n]));
                assert_ok(joulery_loop_set_power(loop, name, g_rand_double(random) * 100));
                assert_ok(joulery_loop_set_ratio(loop, name, g_rand_int_range(random, 0, 4)));
                n++;
            }
            for (unsigned i = 1; i < n; i++)
                statuses[i] = g_rand_int_range(random, 0, 5) ? 0 : JOULERY_DECLINE;
            size_t begin = g_rand_int_range(random, 0, 3), sum = 0;
            size_t size = g_rand_int_range(random, 0, pass % 2 ? 5 : MOST - 3);
            assert_runs_once(loop, begin, begin + size);
            for (unsigned i = 0; i < n; i++)
                sum += share_of(loop, i).iterations;
            g_assert_cmpuint(sum, ==, size);
        }
    }
}

static int meet(size_t begin, size_t end, void *barrier)
{
    pthread_barrier_wait(barrier);
    return visit(begin, end, NULL);
}

static void devices_run_at_the_same_time(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 4);
    g_autoptr(JouleryLoop) loop = joulery_loop_new(JOULERY_STATIC, JOULERY_MIN_TIME);
    assert_ok(joulery_loop_add_device(loop, "a", meet, &barrier));
    assert_ok(joulery_loop_add_team(loop, "b", 3, meet, &barrier));
    assert_runs_once(loop, 0, 100);
    g_assert_cmpuint(share_of(loop, 1).iterations, ==, 75);
}

static void a_failure_is_an_error_and_the_loop_lives_on(void)
{
    int statuses[] = {0, 7};
    g_autoptr(JouleryLoop) loop = new_pair(JOULERY_ADAPTIVE, JOULERY_MIN_TIME, statuses);
    assert_refused(loop, joulery_loop_run(loop, 100), EIO,
                   "'b' failed with status 7 in running iterations 25 to 49");
    statuses[0] = statuses[1] = JOULERY_DECLINE;
    assert_refused(loop, joulery_loop_run(loop, 100), EIO, "no device is left");
    statuses[0] = statuses[1] = 0;
    assert_runs_once(loop, 0, 100);
}

static void a_device_that_declines_is_not_asked_every_pass(void)
{
    int statuses[] = {JOULERY_DECLINE, 0};
    g_autoptr(JouleryLoop) loop = new_pair(JOULERY_ADAPTIVE, JOULERY_MIN_TIME, statuses);
    for (int pass = 0; pass < 100; pass++)
        assert_runs_once(loop, 0, 100);
    g_assert_cmpuint(share_of(loop, 0).failures, ==, 5);
}

static void a_false_condition_leaves_one_device(void)
{
    g_autoptr(JouleryLoop) loop = new_pair(JOULERY_SPLIT, JOULERY_MIN_ENERGY, NULL);
    assert_ok(joulery_loop_set_condition(loop, false));
    assert_runs_once(loop, 0, 100);
    g_assert_cmpuint(share_of(loop, 0).iterations, ==, 100);
}

static void power_must_be_known_and_the_budget_possible(void)
{
    g_autoptr(JouleryLoop) loop = new_pair(JOULERY_ADAPTIVE, JOULERY_MIN_EDP, NULL);
    assert_ok(joulery_loop_set_power(loop, "a", 30));
    assert_refused(loop, joulery_loop_run(loop, 9), ENODATA, "the power of 'b' is unknown");
    assert_ok(joulery_loop_set_power(loop, "b", 90));
    assert_refused(loop, joulery_loop_run(loop, 9), ENODATA, "idle power");
    assert_ok(joulery_loop_set_idle_power(loop, 50));
    assert_ok(joulery_loop_set_budget(loop, 79));
    assert_refused(loop, joulery_loop_run(loop, 9), ERANGE, "no device fits in 79 W");
    assert_ok(joulery_loop_set_budget(loop, 80));
    for (int pass = 0; pass < 20; pass++)
        assert_runs_once(loop, 0, 100);
    g_assert_cmpuint(share_of(loop, 1).total_iterations, ==, 0);
}

static int run_again(size_t begin, size_t end, void *loop)
{
    g_assert_cmpint(joulery_loop_run(loop, 1), ==, EBUSY);
    g_assert_cmpint(joulery_loop_set_divisions(loop, 1), ==, EBUSY);
    return visit(begin, end, NULL);
}

static void mistakes_are_refused(void)
{
    g_assert_null(joulery_loop_new(9, JOULERY_MIN_TIME));
    assert_refused(NULL, joulery_loop_run(NULL, 1), EINVAL, "no loop");
    assert_refused(NULL, joulery_loop_set_power(NULL, "a", 1), EINVAL, "no loop");
    g_autoptr(JouleryLoop) loop = joulery_loop_new(JOULERY_QUICK, JOULERY_MIN_TIME);
    assert_refused(loop, joulery_loop_run(loop, 1), ENODEV, "no device");
    assert_refused(loop, joulery_loop_add_device(loop, NULL, visit, NULL), EINVAL, "name");
    assert_refused(loop, joulery_loop_add_device(loop, "a", NULL, NULL), EINVAL, "function");
    assert_refused(loop, joulery_loop_add_team(loop, "a", 0, visit, NULL), EINVAL, "thread");
    assert_refused(loop, joulery_loop_add_team(loop, "a", -1, visit, NULL), E2BIG, "1024");
    assert_refused(loop, joulery_loop_set_ratio(loop, "a", 1), ENODEV, "'a'");
    for (int i = 0; i < 64; i++)
        assert_ok(joulery_loop_add_device(loop, "a", run_again, loop));
    assert_refused(loop, joulery_loop_add_device(loop, "a", visit, NULL), E2BIG, "64");
    assert_refused(loop, joulery_loop_set_ratio(loop, "a", NAN), EINVAL, "ratio");
    assert_refused(loop, joulery_loop_set_budget(loop, -1), EINVAL, "budget");
    assert_refused(loop, joulery_loop_set_divisions(loop, 0), EINVAL, "division");
    assert_runs_once(loop, 0, MOST);
    assert_ok(joulery_loop_set_devices(loop, JOULERY_ACCELERATORS));
    assert_refused(loop, joulery_loop_run(loop, 1), ENODEV, "of the kind");
}

static void a_forked_child_can_go_on(void)
{
    g_autoptr(JouleryLoop) loop = new_pair(JOULERY_STATIC, JOULERY_MIN_TIME, NULL);
    assert_runs_once(loop, 0, 100);
    pid_t child = fork();
    assert_runs_once(loop, 0, 100);
    if (child == 0)
        _exit(0);
    int status;
    g_assert_true(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    g_unsetenv("JOULERY_PROBES");
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(every_iteration_runs_once);
    ADD_TEST(devices_run_at_the_same_time);
    ADD_TEST(a_failure_is_an_error_and_the_loop_lives_on);
    ADD_TEST(a_device_that_declines_is_not_asked_every_pass);
    ADD_TEST(a_false_condition_leaves_one_device);
    ADD_TEST(power_must_be_known_and_the_budget_possible);
    ADD_TEST(mistakes_are_refused);
    ADD_TEST(a_forked_child_can_go_on);
    return g_test_run();
}
