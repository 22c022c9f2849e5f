/* A loop's arrays and reductions, on accelerators whose memory starts as rubbish. */
#include <errno.h>
#include <joulery/loop.h>

#include "check.h"
#include "lib/loop/spans.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JouleryLoop, joulery_loop_free)

#define assert_ok(call) g_assert_cmpint(call, ==, 0)

typedef enum {
    SOUND,
    CANNOT_ALLOCATE,
    CANNOT_RECEIVE,
    FAILS_AFTER_RUNNING,
    CANNOT_RETURN,
} Fault;

static Fault faults[2];
static unsigned long copy_us;

static void *allocate(int number, size_t size)
{
    return faults[number] == CANNOT_ALLOCATE ? NULL : memset(g_malloc(size), 0xa5, size);
}

static void release(G_GNUC_UNUSED int number, void *memory)
{
    g_free(memory);
}

static int copy(int number, const JouleryCopy *copy)
{
    if (faults[number] == (copy->is_to_device ? CANNOT_RECEIVE : CANNOT_RETURN))
        return 1;
    for (size_t row = 0; row < copy->rows; row++)
        memcpy((char *)copy->to + row * copy->pitch, (const char *)copy->from + row * copy->pitch,
               copy->width);
    if (copy_us && copy->is_to_device)
        g_usleep(copy_us);
    return 0;
}

static int launch(int number, JouleryRange *run, size_t begin, size_t end, void *data)
{
    g_assert_cmpint(joulery_loop_device(), ==, number);
    return run(begin, end, data) || faults[number] == FAILS_AFTER_RUNNING;
}

/* A team of two, and two accelerators. */
static JouleryLoop *new_loop(JoulerySchedule schedule, JouleryRange *run, void *data)
{
    static const JouleryAdapter ADAPTER = {allocate, release, copy, launch};
    faults[0] = faults[1] = SOUND;
    JouleryLoop *loop = joulery_loop_new(schedule, JOULERY_MIN_TIME);
    assert_ok(joulery_loop_add_team(loop, "cpu", 2, run, data));
    assert_ok(joulery_loop_add_accelerator(loop, "gpu0", &ADAPTER, 0, run, data));
    assert_ok(joulery_loop_add_accelerator(loop, "gpu1", &ADAPTER, 1, run, data));
    return loop;
}

/* Each cell of `to` is mixed with the cells of `from` that are within the halo. */
typedef struct {
    JouleryArray shape;
    uint32_t *from, *to;
    int64_t sum;
} Mix;

static size_t n_lines(const Mix *mix)
{
    return mix->shape.follows == JOULERY_ROWS ? mix->shape.rows : mix->shape.columns;
}

static int mix_lines(size_t begin, size_t end, void *data)
{
    const Mix *mix = data;
    const JouleryArray *shape = &mix->shape;
    uint32_t *from = joulery_loop_local(mix->from), *to = joulery_loop_local(mix->to);
    int64_t *sum = joulery_loop_local(&mix->sum);
    bool is_rows = shape->follows == JOULERY_ROWS;
    size_t along = is_rows ? shape->columns : 1, across = is_rows ? 1 : shape->columns;
    size_t n = n_lines(mix), length = shape->rows * shape->columns / n;
    for (size_t line = begin * shape->per_iteration; line < MIN(end * shape->per_iteration, n);
         line++) {
        for (size_t k = 0; k < length; k++) {
            uint32_t *cell = &to[line * along + k * across];
            for (size_t near = line - MIN(line, shape->halo);
                 near <= MIN(line + shape->halo, n - 1); near++)
                *cell = *cell * 31 + from[near * along + k * across];
            *sum += *cell;
        }
    }
    return 0;
}

static void associate(JouleryLoop *loop, const Mix *mix, unsigned keep)
{
    JouleryArray from = mix->shape, to = mix->shape;
    from.host = mix->from;
    from.access = JOULERY_READ | keep;
    to.host = mix->to;
    to.access = JOULERY_READ | JOULERY_WRITE | keep;
    to.halo = 0;
    assert_ok(joulery_loop_associate(loop, &from));
    assert_ok(joulery_loop_associate(loop, &to));
    assert_ok(joulery_loop_reduce(loop, (void *)&mix->sum, 1, JOULERY_INT64, JOULERY_SUM));
}

static void turn(Mix *mix)
{
    uint32_t *from = mix->from;
    mix->from = mix->to;
    mix->to = from;
}

static void results_equal_the_serial_loops(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned seed = 0; seed < 120; seed++) {
        uint32_t cells[4][40 * 40];
        for (size_t i = 0; i < G_N_ELEMENTS(cells[0]); i++) {
            cells[0][i] = cells[2][i] = g_rand_int(random);
            cells[1][i] = cells[3][i] = g_rand_int(random);
        }
        JouleryArray shape = {
            .item_size = sizeof(uint32_t),
            .rows = g_rand_int_range(random, 1, 41),
            .columns = g_rand_int_range(random, 1, 41),
            .follows = g_rand_boolean(random) ? JOULERY_ROWS : JOULERY_COLUMNS,
            .halo = g_rand_int_range(random, 0, 4),
            .per_iteration = g_rand_int_range(random, 1, 4),
        };
        Mix shared = {shape, cells[0], cells[1]}, serial = {shape, cells[2], cells[3]};
        g_autoptr(JouleryLoop) loop = new_loop(seed % 4, mix_lines, &shared);
        associate(loop, &shared, seed % 3 ? JOULERY_KEEP : 0);
        int most = (int)((n_lines(&shared) - 1) / shape.per_iteration + 1);
        for (unsigned pass = 0; pass < 12; pass++) {
            faults[pass % 2] = seed % 5 ? SOUND : g_rand_int_range(random, 0, CANNOT_RETURN);
            assert_ok(joulery_loop_set_ratio(loop, "gpu0", g_rand_double(random) * 3));
            bool is_host_needed = faults[0] || faults[1] || g_rand_boolean(random);
            assert_ok(joulery_loop_set_devices(loop, is_host_needed ? JOULERY_ALL
                                                                    : JOULERY_ACCELERATORS));
            size_t end = pass % 3 ? most : g_rand_int_range(random, 0, most + 1);
            assert_ok(joulery_loop_run(loop, end));
            mix_lines(0, end, &serial);
            g_assert_cmpmem(cells[0], 2 * sizeof cells[0], cells[2], 2 * sizeof cells[0]);
            g_assert_cmpint(shared.sum, ==, serial.sum);

            assert_ok(joulery_loop_swap(loop, shared.from, shared.to));
            turn(&shared);
            turn(&serial);
            if (pass % 5 == 0) {
                size_t last = shape.rows * shape.columns - 1;
                shared.from[last] = serial.from[last] = pass;
                if (seed % 3)
                    assert_ok(joulery_loop_changed(loop, shared.from));
            }
        }
    }
}

static JouleryShare share_of_gpu0(const JouleryLoop *loop)
{
    JouleryShare share;
    g_assert_true(joulery_loop_share(loop, 1, &share));
    return share;
}

static void only_what_a_device_lacks_is_moved(void)
{
    static uint32_t cells[2][100][8];
    const size_t row = sizeof cells[0][0];
    for (unsigned keep = 0; keep <= JOULERY_KEEP; keep += JOULERY_KEEP) {
        Mix mix = {{NULL, sizeof(uint32_t), 100, 8, JOULERY_ROWS, 0, 2, 1}, *cells[0], *cells[1]};
        g_autoptr(JouleryLoop) loop = new_loop(JOULERY_STATIC, mix_lines, &mix);
        associate(loop, &mix, keep);
        for (unsigned pass = 0; pass < 5; pass++) {
            assert_ok(joulery_loop_run(loop, 100));
            assert_ok(joulery_loop_swap(loop, mix.from, mix.to));
            turn(&mix);
        }
        /* Its 25 rows of each array, and in each pass two rows on each side and the sum. */
        size_t each_pass = 4 * row + sizeof mix.sum;
        g_assert_cmpuint(share_of_gpu0(loop).bytes_in, ==,
                         (keep ? 1 : 5) * 50 * row + 5 * each_pass);
        g_assert_cmpuint(share_of_gpu0(loop).bytes_out, ==, 5 * (25 * row + sizeof mix.sum));
    }
}

static int do_nothing(G_GNUC_UNUSED size_t begin, G_GNUC_UNUSED size_t end,
                      G_GNUC_UNUSED void *data)
{
    return 0;
}

/* A sleep is never short, so these bounds hold on any machine. */
static void recurring_copies_count_and_one_off_copies_do_not(void)
{
    static char table[10];
    g_autoptr(JouleryLoop) loop = new_loop(JOULERY_STATIC, do_nothing, NULL);
    assert_ok(joulery_loop_associate(loop, &(JouleryArray){table, 1, sizeof table, 1, JOULERY_WHOLE,
                                                           JOULERY_READ | JOULERY_KEEP}));
    copy_us = 50000;
    int64_t start_us = g_get_monotonic_time();
    assert_ok(joulery_loop_run(loop, 100));
    double pass_s = (double)(g_get_monotonic_time() + 1 - start_us) / 1e6;
    g_assert_cmpfloat(share_of_gpu0(loop).time_s, <=, pass_s - 0.05);

    assert_ok(joulery_loop_changed(loop, table));
    assert_ok(joulery_loop_run(loop, 100));
    g_assert_cmpfloat(share_of_gpu0(loop).time_s, >=, 0.05);
    copy_us = 0;
}

static void work_that_cannot_be_done_again_is_an_error(void)
{
    g_autoptr(JouleryLoop) loop = new_loop(JOULERY_STATIC, do_nothing, NULL);
    faults[0] = FAILS_AFTER_RUNNING;
    g_assert_cmpint(joulery_loop_run(loop, 100), ==, EIO);

    static char cells[100];
    assert_ok(
        joulery_loop_associate(loop, &(JouleryArray){cells, 1, 100, .access = JOULERY_WRITE}));
    assert_ok(joulery_loop_run(loop, 100));
    faults[0] = CANNOT_RETURN;
    g_assert_cmpint(joulery_loop_run(loop, 100), ==, EIO);
    g_assert_nonnull(strstr(joulery_loop_error(loop), "returning the results"));
    g_assert_cmpint(joulery_loop_run(loop, 101), ==, ERANGE);
}

static void an_unsafe_declaration_stops_the_loop(void)
{
    static char cells[100];
    const JouleryArray unsafe[] = {
        {cells + 50, 1, 50, .access = JOULERY_WRITE, .halo = 1},
        {cells + 50, 1, 50, 1, JOULERY_WHOLE, JOULERY_WRITE},
        {cells + 50, 1, 50, .access = JOULERY_KEEP},
        {cells + 49, 1, 50, .access = JOULERY_READ},
        {cells + 50, 0, 50, .access = JOULERY_READ},
        {cells + 50, 2, SIZE_MAX, .access = JOULERY_READ},
        {NULL, 1, 50, .access = JOULERY_READ},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(unsafe); i++) {
        g_autoptr(JouleryLoop) loop = new_loop(JOULERY_STATIC, do_nothing, NULL);
        assert_ok(
            joulery_loop_associate(loop, &(JouleryArray){cells, 1, 50, .access = JOULERY_READ}));
        g_assert_cmpint(joulery_loop_associate(loop, &unsafe[i]), ==, EINVAL);
        g_assert_cmpint(joulery_loop_run(loop, 1), ==, EINVAL);
    }
}

typedef struct {
    double least;
    float most;
    int32_t product, counts[3];
} Totals;

static int gather(size_t begin, size_t end, void *data)
{
    Totals *totals = data;
    double *least = joulery_loop_local(&totals->least);
    float *most = joulery_loop_local(&totals->most);
    for (size_t i = begin; i < end; i++) {
        *least = MIN(*least, 5 + fabs((double)i - 20));
        *most = MAX(*most, -1.0F - (float)i);
        *(int32_t *)joulery_loop_local(&totals->product) *= i % 10 ? 1 : -2;
        ++*(int32_t *)joulery_loop_local(&totals->counts[i % 3]);
    }
    return 0;
}

static void reductions_start_from_the_hosts_values(void)
{
    Totals totals = {99, -99, 3, {100, 0, 0}};
    g_autoptr(JouleryLoop) loop = new_loop(JOULERY_SPLIT, gather, &totals);
    assert_ok(joulery_loop_reduce(loop, &totals.least, 1, JOULERY_DOUBLE, JOULERY_MINIMUM));
    assert_ok(joulery_loop_reduce(loop, &totals.most, 1, JOULERY_FLOAT, JOULERY_MAXIMUM));
    assert_ok(joulery_loop_reduce(loop, &totals.product, 1, JOULERY_INT32, JOULERY_PRODUCT));
    assert_ok(joulery_loop_reduce(loop, totals.counts, 3, JOULERY_INT32, JOULERY_SUM));
    assert_ok(joulery_loop_run(loop, 50));
    g_assert_true(totals.least == 5 && totals.most == -1 && totals.product == -96);
    g_assert_true(totals.counts[0] == 117 && totals.counts[1] == 17 && totals.counts[2] == 16);
}

static void spans_agree_with_a_table(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    Spans spans = {0};
    bool is_member[50] = {0};
    for (unsigned step = 0; step < 5000; step++) {
        size_t begin = g_rand_int_range(random, 0, 40),
               end = begin + g_rand_int_range(random, 0, 9);
        bool value = g_rand_boolean(random);
        loop_spans_set(&spans, (Span){begin, end}, value);
        memset(is_member + begin, value, end - begin);

        Span asked = {g_rand_int_range(random, 0, 25), g_rand_int_range(random, 25, 50)};
        for (begin = asked.begin; begin < asked.end && is_member[begin];)
            begin++;
        for (end = begin; end < asked.end && !is_member[end];)
            end++;
        Span gap = loop_spans_gap(&spans, asked);
        g_assert_true(gap.begin == begin && gap.end == end);
    }
}

static void structures_may_be_of_another_releases_size(void)
{
    g_autoptr(JouleryLoop) loop = joulery_loop_new(JOULERY_STATIC, JOULERY_MIN_TIME);
    struct {
        JouleryAdapter known;
        size_t added;
    } adapter = {{.allocate = allocate, .release = release, .copy = copy}, 1};
    g_assert_cmpint(joulery_loop_add_accelerator_sized(loop, "gpu", &adapter.known, 0, NULL, NULL,
                                                       sizeof adapter),
                    ==, ENOTSUP);
    g_assert_nonnull(strstr(joulery_loop_error(loop), "newer libjoulery"));
    assert_ok(joulery_loop_add_accelerator(loop, "gpu", &adapter.known, 0, NULL, NULL));

    struct {
        JouleryShare known;
        size_t added;
    } share = {.known.failures = 7, .added = 7};
    g_assert_true(joulery_loop_share_sized(loop, 0, &share.known, offsetof(JouleryShare, time_s)));
    g_assert_cmpstr(share.known.name, ==, "gpu");
    g_assert_cmpuint(share.known.failures, ==, 7);
    g_assert_true(joulery_loop_share_sized(loop, 0, &share.known, sizeof share));
    g_assert_cmpuint(share.known.failures + share.added, ==, 0);

    /* A written array with a halo is refused, but the halo is past the size that is given. */
    double cells[4];
    struct {
        JouleryArray known;
        size_t added;
    } array = {{.host = cells, .item_size = 8, .rows = 4, .access = JOULERY_WRITE, .halo = 1}, 1};
    assert_ok(joulery_loop_associate_sized(loop, &array.known, offsetof(JouleryArray, halo)));
    g_assert_cmpint(joulery_loop_associate_sized(loop, &array.known, sizeof array), ==, ENOTSUP);
    g_assert_cmpint(joulery_loop_run(loop, 4), ==, EINVAL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(spans_agree_with_a_table);
    ADD_TEST(results_equal_the_serial_loops);
    ADD_TEST(only_what_a_device_lacks_is_moved);
    ADD_TEST(recurring_copies_count_and_one_off_copies_do_not);
    ADD_TEST(work_that_cannot_be_done_again_is_an_error);
    ADD_TEST(an_unsafe_declaration_stops_the_loop);
    ADD_TEST(reductions_start_from_the_hosts_values);
    ADD_TEST(structures_may_be_of_another_releases_size);
    return g_test_run();
}
