/* A program for joulery 0.1.0. It checks its own results, and prints how many iterations its
 * CUDA device and its OpenMP devices ran. */
#include <assert.h>
#include <joulery/loop_cuda.h>
#include <joulery/loop_openmp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    N = 1000,
};

static double x[N], y[N], total;

/* Memory that ends where a page does, so that the library crashes if it goes past a structure. */
static void *before_guard_page(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        (char *)mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(memory != MAP_FAILED && mprotect(memory + page, page, PROT_NONE) == 0);
    return memory + page - size;
}

static void associate(JouleryLoop *loop, double *host, unsigned access)
{
    JouleryArray *array = (JouleryArray *)before_guard_page(sizeof *array);
    JouleryArray by_position = {host, sizeof *host, N, 1, JOULERY_ROWS, access, 0, 1};
    *array = by_position;
    assert(joulery_loop_associate(loop, array) == 0);
}

static JouleryLoop *new_loop(JouleryRange *run)
{
    JouleryLoop *loop = joulery_loop_new(JOULERY_STATIC, JOULERY_MIN_TIME);
    assert(joulery_loop_add_team(loop, "cpu", 2, run, NULL) == 0);
    associate(loop, x, JOULERY_READ | JOULERY_KEEP);
    associate(loop, y, JOULERY_WRITE);
    for (size_t i = 0; i < N; i++) {
        x[i] = (double)i;
        y[i] = 0;
    }
    return loop;
}

/* Checks y, frees the loop, and returns the iterations that did not run on the host. */
static size_t finish(JouleryLoop *loop)
{
    for (size_t i = 0; i < N; i++)
        assert(y[i] == 2 * x[i]);
    JouleryShare *share = (JouleryShare *)before_guard_page(sizeof *share);
    size_t offloaded = 0;
    for (size_t i = 1; joulery_loop_share(loop, i, share); i++) {
        assert(share->bytes_out >= share->iterations * sizeof *y && share->failures == 0);
        offloaded += share->total_iterations;
    }
    assert(joulery_loop_set_power(loop, "cpu", 42) == 0 && joulery_loop_share(loop, 0, share));
    assert(strcmp(share->name, "cpu") == 0 && share->iterations + offloaded == N);
    assert(share->power_w == 42 && !share->is_power_from_meter);
    joulery_loop_free(loop);
    return offloaded;
}

static int twice(size_t begin, size_t end, void *data)
{
    (void)data;
    const double *from = (const double *)joulery_loop_local(x);
    double *to = (double *)joulery_loop_local(y), *sum = (double *)joulery_loop_local(&total);
    for (size_t i = begin; i < end; i++)
        *sum += to[i] = 2 * from[i];
    return 0;
}

static size_t run_on_cuda(void)
{
    JouleryLoop *loop = new_loop(twice);
    JouleryAdapter *adapter = (JouleryAdapter *)before_guard_page(sizeof *adapter);
    adapter->allocate = joulery_cuda_allocate;
    adapter->release = joulery_cuda_release;
    adapter->copy = joulery_cuda_copy;
    assert(joulery_loop_add_accelerator(loop, "own", adapter, 0, twice, NULL) == 0);
    assert(joulery_loop_add_cuda(loop, "gpu", 0, twice, NULL) == 0);
    assert(joulery_loop_reduce(loop, &total, 1, JOULERY_DOUBLE, JOULERY_SUM) == 0);
    assert(joulery_loop_run(loop, N) == 0 && total == N * (N - 1));
    return finish(loop);
}

static size_t run_on_openmp(void)
{
    JouleryLoop *loop = new_loop(NULL);
    for (int device = 0; device < omp_get_num_devices(); device++)
        assert(joulery_loop_add_openmp(loop, "target", device, NULL, NULL) == 0);
    double *from = x, *to = y;
    int status;
    JOULERY_FOR(status, loop, i, 0, N, { to[i] = 2 * from[i]; });
    assert(status == 0);
    return finish(loop);
}

int main(void)
{
    /* A call through a pointer passes no size. */
    bool (*share)(const JouleryLoop *, size_t, JouleryShare *) = joulery_loop_share;
    assert(!share(NULL, 0, NULL) && !joulery_resize_wanted());

    joulery_region_begin("solve");
    size_t on_cuda = run_on_cuda(), on_openmp = run_on_openmp();
    joulery_region_end("solve");
    joulery_work(3);
    printf("%zu %zu\n", on_cuda, on_openmp);
    return 0;
}
