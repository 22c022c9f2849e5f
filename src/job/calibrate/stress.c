#include "job/calibrate/stress.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#define DUTY_PERIOD_NS (20 * NS_PER_MS)
#define LANES 32

/* Over all threads, well beyond any cache. */
#define MEMORY_BYTES (1024L << 20)
#define MOST_THREAD_BYTES (64L << 20)
#define FILE_BYTES (256L << 20)
#define BLOCK_BYTES (1L << 20)
#define PAGE_BYTES 4096L

const char *const STRESS_NAMES[] = {"cpu",  "memory",       "write",
                                    "read", "random-write", "random-read"};

typedef struct {
    Stress *stress;
    GThread *thread;
    double duty, n_done;
    double *buffer;
    size_t length, position;
} StressThread;

struct Stress {
    StressKind kind;
    int file, n_workers, is_stopping;
    StressThread *workers;
};

/* Independent chains, which keep a core's floating-point units full. */
static void compute(StressThread *worker)
{
    double *lanes = worker->buffer;
    for (int round = 0; round < 4096; round++) {
        for (int i = 0; i < LANES; i++)
            lanes[i] = lanes[i] * 0.999 + 0.37 * i;
    }
}

static void sweep_memory(StressThread *worker)
{
    size_t length = BLOCK_BYTES / sizeof(double);
    worker->position =
        worker->position + 2 * length > worker->length ? 0 : worker->position + length;
    for (size_t i = worker->position; i < worker->position + length; i++)
        worker->buffer[i] += 1;
}

/* Each operation is made to reach the drive, where the file system has no direct I/O. */
static void use_drive(StressThread *worker)
{
    StressKind kind = worker->stress->kind;
    int file = worker->stress->file;
    gboolean is_write = kind == STRESS_WRITE || kind == STRESS_RANDOM_WRITE;
    long size = kind >= STRESS_RANDOM_WRITE ? PAGE_BYTES : BLOCK_BYTES;
    long n_blocks = MAX(1, (kind == STRESS_WRITE ? FILE_BYTES : lseek(file, 0, SEEK_END)) / size);
    off_t offset = size * (size == PAGE_BYTES ? g_random_int_range(0, (gint32)n_blocks)
                                              : (long)worker->position++ % n_blocks);
    if (!is_write)
        posix_fadvise(file, offset, size, POSIX_FADV_DONTNEED);
    if ((is_write ? pwrite(file, worker->buffer, size, offset)
                  : pread(file, worker->buffer, size, offset)) < 0)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    else if (is_write)
        fdatasync(file);
}

static gpointer work(gpointer data)
{
    StressThread *worker = data;
    StressKind kind = worker->stress->kind;
    void (*step)(StressThread *) = kind == STRESS_CPU      ? compute
                                   : kind == STRESS_MEMORY ? sweep_memory
                                                           : use_drive;
    worker->buffer = aligned_alloc(PAGE_BYTES, worker->length * sizeof(double));
    for (size_t i = 0; worker->buffer && i < worker->length; i++)
        worker->buffer[i] = sqrt((double)i);

    while (worker->buffer && !g_atomic_int_get(&worker->stress->is_stopping)) {
        int64_t phase_ns = clock_awake_ns() % DUTY_PERIOD_NS;
        if ((double)phase_ns >= worker->duty * DUTY_PERIOD_NS) {
            g_usleep((gulong)((DUTY_PERIOD_NS - phase_ns) / NS_PER_US + 1));
            continue;
        }
        step(worker);
        worker->n_done++;
    }
    free(worker->buffer);
    return NULL;
}

/* As with a real job, whole threads are busy. Only the last one rests, for the fraction. */
Stress *stress_start(StressKind kind, double level, int file)
{
    cpu_set_t allowed;
    int n_cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                     : (int)g_get_num_processors();
    double n_busy = kind >= STRESS_WRITE ? 1 : level * n_cpus;
    long share_bytes = MIN(MEMORY_BYTES / n_cpus / BLOCK_BYTES * BLOCK_BYTES, MOST_THREAD_BYTES);
    long bytes = kind == STRESS_MEMORY ? MAX(share_bytes, 8 * BLOCK_BYTES) : BLOCK_BYTES;
    Stress *stress = g_new(Stress, 1);
    *stress = (Stress){.kind = kind,
                       .file = file,
                       .n_workers = (int)ceil(n_busy - 1e-9),
                       .is_stopping = FALSE,
                       .workers = g_new(StressThread, n_cpus)};
    for (int i = 0; i < stress->n_workers; i++) {
        StressThread *worker = &stress->workers[i];
        *worker = (StressThread){
            .stress = stress, .duty = MIN(1, n_busy - i), .length = bytes / sizeof(double)};
        worker->thread = g_thread_new("stress", work, worker);
    }
    return stress;
}

double stress_stop(Stress *stress)
{
    double n_done = 0;
    g_atomic_int_set(&stress->is_stopping, TRUE);
    for (int i = 0; i < stress->n_workers; i++) {
        g_thread_join(stress->workers[i].thread);
        n_done += stress->workers[i].n_done;
    }
    g_free(stress->workers);
    g_free(stress);
    return n_done;
}

int stress_open_file(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, ".joulery-XXXXXX", NULL);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) {
        error_system(error, "cannot make a file in %s", folder);
        return -1;
    }
    unlink(path);
    fcntl(file, F_SETFL, O_DIRECT);
    return file;
}
