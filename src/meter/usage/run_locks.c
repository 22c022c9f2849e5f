#include "meter/usage/run_locks.h"

#include <fcntl.h>
#include <math.h>

#define MOST_RUNS 4096
#define UNITS_PER_CPU 4

/* Each pid has a slot of 2^40 bytes. A lock's offset in its slot holds the parent and the
 * allocation, and its length holds the rest. Every release must keep this layout. */
enum {
    PID_BITS = 22,
    SLOT_BITS = 40,
    ALLOCATION_BITS = 17,
    CPUS_BITS = 15,
    GPUS_BITS = 16,
    JOB_BITS = 8,
};

static off_t mask(int bits)
{
    return ((off_t)1 << bits) - 1;
}

unsigned run_lock_allocation_hash(const char *name)
{
    return 1 + g_str_hash(name) % mask(ALLOCATION_BITS);
}

unsigned run_lock_job_hash(const char *job_id)
{
    return 1 + g_str_hash(job_id) % mask(JOB_BITS);
}

static struct flock encode(const RunLock *run)
{
    off_t cpus = MIN((off_t)ceil(run->cpus * UNITS_PER_CPU), mask(CPUS_BITS));
    off_t length = (cpus << GPUS_BITS | (run->gpus & mask(GPUS_BITS))) << JOB_BITS | run->job;
    return (struct flock){.l_type = F_RDLCK,
                          .l_start = (off_t)run->pid << SLOT_BITS |
                                     (off_t)run->parent << ALLOCATION_BITS | run->allocation,
                          .l_len = 1 + length};
}

static RunLock decode(const struct flock *lock)
{
    off_t length = lock->l_len - 1;
    return (RunLock){.pid = (pid_t)(lock->l_start >> SLOT_BITS),
                     .parent = (pid_t)(lock->l_start >> ALLOCATION_BITS & mask(PID_BITS)),
                     .allocation = lock->l_start & mask(ALLOCATION_BITS),
                     .cpus = (double)(length >> (GPUS_BITS + JOB_BITS) & mask(CPUS_BITS)) /
                             UNITS_PER_CPU,
                     .gpus = length >> JOB_BITS & mask(GPUS_BITS),
                     .job = length & mask(JOB_BITS)};
}

/* A sysroot is another machine, and has its own runs. A capture has none. */
int run_locks_open(Sysroot *root)
{
    const char *folder = *sysroot_folder(root) ? sysroot_folder(root) : "/proc";
    return sysroot_is_capture(root) ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void run_locks_set(int fd, const RunLock *run)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    if (run) {
        struct flock lock = encode(run);
        fcntl(fd, F_OFD_SETLK, &lock);
    }
}

/* Lists the slots from `first` up to `end`. The kernel names one lock at a time, in any order. */
static void list_slots(int fd, off_t first, off_t end, GArray *runs)
{
    while (first < end && runs->len < MOST_RUNS) {
        struct flock lock = {
            .l_type = F_WRLCK, .l_start = first << SLOT_BITS, .l_len = (end - first) << SLOT_BITS};
        if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK || lock.l_len == 0 ||
            lock.l_start >> SLOT_BITS < first)
            return;
        RunLock run = decode(&lock);
        list_slots(fd, first, run.pid, runs);
        g_array_append_val(runs, run);
        first = run.pid + 1;
    }
}

void run_locks_list(int fd, GArray *runs)
{
    list_slots(fd, 1, (off_t)1 << PID_BITS, g_array_set_size(runs, 0));
}
