/* joulery-kernel NAME ROUNDS: a fixed amount of work on every allowed CPU, for `joulery learn`.
 * The kernels range from wholly bound by the clock to wholly bound by memory. */
#include <glib.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>

/* Between them the threads use more memory than any cache holds. */
#define ALL_WORDS (UINT64_C(1) << 25)
#define LEAST_WORDS (UINT64_C(1) << 20)
#define ROUND (1 << 20)

typedef struct {
    const char *name;
    int integer, floating, stream, chase; /* steps of each kind in a round, in ROUNDs / 16 */
    gboolean is_serial;
} Kernel;

static const Kernel KERNELS[] = {
    {"integer", .integer = 16},
    {"floating", .floating = 16},
    {"stream", .stream = 16},
    {"chase", .chase = 1},
    {"mixed", .integer = 8, .stream = 16},
    {"serial", .integer = 16, .is_serial = TRUE},
};

static struct {
    const Kernel *kernel;
    guint64 rounds, n_words;
} task;

static uint64_t scramble(uint64_t x)
{
    return x * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

static double multiply_and_add(int steps)
{
    double sums[16] = {0};
    for (int step = 0; step < steps; step++) {
        for (int lane = 0; lane < 16; lane++)
            sums[lane] = sums[lane] * 0.999 + lane;
    }
    double total = 0;
    for (int lane = 0; lane < 16; lane++)
        total += sums[lane];
    return total;
}

/* Returns something that depends on all of the work, so that none of it is optimised away. */
static gpointer work(G_GNUC_UNUSED gpointer unused)
{
    const Kernel *kernel = task.kernel;
    uint64_t mask = kernel->stream || kernel->chase ? task.n_words - 1 : 0, x = 1, at = 0;
    g_autofree uint64_t *words = g_new(uint64_t, mask + 1);
    /* Each word holds the next of a cycle through all of them, in an order that defeats
     * prefetching. */
    for (uint64_t i = 0; i <= mask; i++)
        words[i] = scramble(i) & mask;

    for (guint64 round = 0; round < task.rounds; round++) {
        for (int step = 0; step < kernel->integer * ROUND / 16; step++)
            x = scramble(x) ^ x >> 29;
        x += (uint64_t)multiply_and_add(kernel->floating * ROUND / 64);
        for (int step = 0; step < kernel->stream * ROUND / 64; step++)
            x += words[at = (at + 8) & mask];
        for (int step = 0; step < kernel->chase * ROUND / 64; step++)
            at = words[at];
    }
    return GSIZE_TO_POINTER(x + at);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < G_N_ELEMENTS(KERNELS); i++)
        task.kernel = strcmp(argv[1], KERNELS[i].name) == 0 ? &KERNELS[i] : task.kernel;
    cpu_set_t allowed;
    if (!task.kernel || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 2;
    int n_threads = task.kernel->is_serial ? 1 : CPU_COUNT(&allowed);
    task.rounds = g_ascii_strtoull(argv[2], NULL, 10);
    task.n_words = MAX(ALL_WORDS >> g_bit_storage((gulong)n_threads), LEAST_WORDS);

    g_autofree GThread **threads = g_new(GThread *, n_threads);
    for (int i = 0; i < n_threads; i++)
        threads[i] = g_thread_new("kernel", work, NULL);
    for (int i = 0; i < n_threads; i++)
        g_thread_join(threads[i]);
    return 0;
}
