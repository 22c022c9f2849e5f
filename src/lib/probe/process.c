#include "lib/probe/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/protocol/launcher.h"

Process *_Atomic process_attached;
_Atomic bool process_unmetered;

static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;
static char chosen_folder[PATH_MAX]; /* overrides the environment */

static void *map_shared(int fd, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static MeterPage *map_meter(const char *folder)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/" PROBE_METER_FILE, folder) >= (int)sizeof path)
        return NULL;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    bool is_whole = lseek(fd, 0, SEEK_END) >= (off_t)sizeof(MeterPage);
    MeterPage *meter = is_whole ? map_shared(fd, sizeof *meter) : NULL;
    close(fd);
    return meter;
}

/* Reserves the space and respects `ulimit -f`, so the program never gets SIGBUS or SIGXFSZ. */
static ProbeFile *create_file(char *path_template)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(ProbeFile))
        return NULL;
    int fd = mkostemp(path_template, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    /* The mapping keeps the lock, so the program sees no descriptor. */
    bool is_ready = flock(fd, LOCK_EX) == 0 && ftruncate(fd, sizeof(ProbeFile)) == 0 &&
                    posix_fallocate(fd, 0, offsetof(ProbeFile, threads)) == 0;
    ProbeFile *file = is_ready ? map_shared(fd, sizeof *file) : NULL;
    if (!file)
        unlink(path_template);
    close(fd);
    return file;
}

static Process *process_new(const char *folder)
{
    MeterPage *meter = folder ? map_meter(folder) : NULL;
    if (!meter)
        return NULL;
    bool is_understood = meter->version >= PROBE_VERSION;
    Process *process = is_understood ? calloc(1, sizeof *process) : NULL;
    if (process && snprintf(process->path, PATH_MAX, "%s/" PROBE_FILE_PREFIX "XXXXXX", folder) > 0)
        process->file = create_file(process->path);
    if (!process || !process->file) {
        meter->seen |= is_understood ? PROBE_SAW_NO_SPACE : PROBE_SAW_OTHER_VERSION;
        munmap(meter, sizeof *meter);
        free(process);
        return NULL;
    }
    process->meter = meter;
    process->references = 1;
    process->text_used = 1;
    pthread_mutex_init(&process->lock, NULL);
    process->file->rank = launcher_rank();
    process->file->n_states = 1;
    process->file->start_tick = probe_tick();
    process->file->version = PROBE_VERSION;
    meter->arrivals++;
    return process;
}

void process_unref(Process *process)
{
    if (--process->references > 0 || process->is_inherited)
        return;
    for (unsigned i = 0; i < process->file->n_states; i++)
        free(process->notes[i].name);
    munmap(process->file, sizeof *process->file);
    munmap(process->meter, sizeof *process->meter);
    free(process);
}

Process *process_ref(void)
{
    if (process_unmetered)
        return NULL;
    int saved_errno = errno;
    pthread_mutex_lock(&attach_lock);
    if (!process_attached && !process_unmetered) {
        process_attached =
            process_new(*chosen_folder ? chosen_folder : secure_getenv(PROBE_VARIABLE));
        process_unmetered = !process_attached;
    }
    Process *process = process_attached;
    if (process)
        process->references++;
    pthread_mutex_unlock(&attach_lock);
    errno = saved_errno;
    return process;
}

bool process_attach(const char *folder)
{
    int saved_errno = errno;
    pthread_mutex_lock(&attach_lock);
    Process *old = process_attached;
    if (old)
        old->file->end_tick = probe_tick();
    snprintf(chosen_folder, sizeof chosen_folder, "%s", folder ? folder : "");
    process_attached = process_new(folder);
    bool is_attached = process_attached;
    process_unmetered = !is_attached;
    pthread_mutex_unlock(&attach_lock);
    if (old)
        process_unref(old);
    errno = saved_errno;
    return is_attached || !folder;
}

void process_saw(Process *process, uint32_t events)
{
    if ((atomic_load_explicit(&process->meter->seen, memory_order_relaxed) & events) != events)
        process->meter->seen |= events;
}

static bool reserve_thread(Process *process, unsigned index)
{
    int fd = open(process->path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    off_t offset = offsetof(ProbeFile, threads) + index * sizeof(ProbeThread);
    bool is_reserved = posix_fallocate(fd, offset, sizeof(ProbeThread)) == 0;
    close(fd);
    if (is_reserved)
        process->file->n_threads = index + 1;
    return is_reserved;
}

ProbeThread *process_claim_thread(Process *process)
{
    pthread_mutex_lock(&process->lock);
    unsigned index = 0;
    while (index < PROBE_MAX_THREADS && process->thread_busy[index])
        index++;
    ProbeThread *thread = NULL;
    if (index == PROBE_MAX_THREADS) {
        process_saw(process, PROBE_SAW_OVERFLOW);
    } else if (index == process->file->n_threads && !reserve_thread(process, index)) {
        process_saw(process, PROBE_SAW_NO_SPACE);
    } else {
        process->thread_busy[index] = true;
        thread = &process->file->threads[index];
    }
    pthread_mutex_unlock(&process->lock);
    return thread;
}

void process_release_thread(Process *process, ProbeThread *thread)
{
    pthread_mutex_lock(&process->lock);
    process->thread_busy[thread - process->file->threads] = false;
    pthread_mutex_unlock(&process->lock);
}

double process_energy_j(Process *process)
{
    /* A meter that was killed in mid-write must not hang the program, so tries are few. */
    const MeterPage *meter = process->meter;
    for (int tries = 0; tries < 1000; tries++) {
        uint32_t sequence = meter->sequence;
        int64_t age_ns = clock_now_ns() - meter->time_ns;
        double energy_j =
            meter->energy_j + meter->power_w * (age_ns < NS_PER_S ? ns_to_s(age_ns) : 1);
        if (sequence % 2 || sequence != meter->sequence)
            continue;
        double reported_j = process->energy_j;
        while (energy_j > reported_j &&
               !atomic_compare_exchange_weak(&process->energy_j, &reported_j, energy_j))
            continue;
        break;
    }
    return process->energy_j;
}

static void lock_for_fork(void)
{
    pthread_mutex_lock(&attach_lock);
    if (process_attached)
        pthread_mutex_lock(&process_attached->lock);
}

static void unlock_after_fork(void)
{
    if (process_attached)
        pthread_mutex_unlock(&process_attached->lock);
    pthread_mutex_unlock(&attach_lock);
}

/* The child gets a file of its own when it first needs one. */
static void leave_parents_file(void)
{
    int saved_errno = errno;
    unlock_after_fork();
    Process *process = process_attached;
    if (process) {
        (void)mmap(process->file, sizeof *process->file, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
        process->is_inherited = true;
        process_attached = NULL;
    }
    errno = saved_errno;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock_for_fork, unlock_after_fork, leave_parents_file);
}

/* The priority puts this after the program's own destructors in a static link. */
__attribute__((destructor(101))) static void note_exit(void)
{
    Process *process = process_attached;
    if (process)
        process->file->end_tick = probe_tick();
}
