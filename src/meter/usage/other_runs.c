#include "meter/usage/other_runs.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"

/* Looking takes at most one part in this many of a CPU. */
#define POLLING_BUDGET 500

#define MOST_RUNS 4096
#define UNITS_PER_CPU 4

/* The fields of a lock's offset, from the highest bits. Every release must keep this layout. The
 * allocation and the CPUs come first, so that the runs of one allocation have adjacent offsets. */
typedef enum {
    FIELD_ALLOCATION, /* a hash of its name, or 0 */
    FIELD_CPUS,       /* in UNITS_PER_CPU */
    FIELD_GPUS,       /* a hash of the lists of visible GPUs */
    FIELD_DEPTH,
    FIELD_PID,
    N_FIELDS,
} LockField;

enum {
    N_DEPTHS = 8
};

static const struct {
    int shift, bits;
} LAYOUT[N_FIELDS] = {{48, 14}, {32, 16}, {25, 7}, {22, 3}, {0, 22}};

#define OFFSETS_END ((off_t)1 << 62)

struct OtherRuns {
    int fd;
    off_t offset;
    int64_t due_ns, looked_ns, taken_ns;
    Neighbours latest, sums; /* the sums are weighted by nanoseconds */
};

/* What one look has found so far. */
typedef struct {
    int n_seen;
    int anywhere[N_DEPTHS], in_allocation[N_DEPTHS], on_gpus[N_DEPTHS];
    off_t last_allocation;
    double allocated_cpus;
} RunCounts;

static off_t field_mask(LockField field)
{
    return ((off_t)1 << LAYOUT[field].bits) - 1;
}

static off_t to_field(LockField field, off_t value)
{
    return MIN(value, field_mask(field)) << LAYOUT[field].shift;
}

static off_t from_field(LockField field, off_t offset)
{
    return offset >> LAYOUT[field].shift & field_mask(field);
}

static off_t hash_to_field(LockField field, const char *text)
{
    return to_field(field, 1 + g_str_hash(text) % field_mask(field));
}

static off_t allocation_of(off_t offset)
{
    return offset >> LAYOUT[FIELD_CPUS].shift;
}

static void count_run(const OtherRuns *runs, off_t offset, RunCounts *counts)
{
    off_t depth = from_field(FIELD_DEPTH, offset);
    counts->anywhere[depth]++;
    if (allocation_of(offset) == allocation_of(runs->offset)) {
        counts->in_allocation[depth]++;
        counts->on_gpus[depth] +=
            from_field(FIELD_GPUS, offset) == from_field(FIELD_GPUS, runs->offset);
    } else if (depth == from_field(FIELD_DEPTH, runs->offset) &&
               allocation_of(offset) != counts->last_allocation) {
        counts->allocated_cpus += (double)from_field(FIELD_CPUS, offset) / UNITS_PER_CPU;
        counts->last_allocation = allocation_of(offset);
    }
}

/* Counts the locks in a range in the order of their offsets. The kernel names one at a time. */
static void count_range(const OtherRuns *runs, off_t from, off_t to, RunCounts *counts)
{
    while (from < to && counts->n_seen < MOST_RUNS) {
        struct flock lock = {.l_type = F_WRLCK, .l_start = from, .l_len = to - from};
        if (fcntl(runs->fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK || lock.l_len == 0)
            return;
        counts->n_seen++;
        count_range(runs, from, lock.l_start, counts);
        /* A lock at our own offset is another meter of the same process, nested in or around us. */
        if (lock.l_len == 1 && lock.l_start != runs->offset)
            count_run(runs, lock.l_start, counts);
        from = lock.l_start + lock.l_len;
    }
}

/* The runs at our own depth, and those at each smaller depth but for the one that encloses us. */
static int count_rivals(const int *by_depth, int own_depth)
{
    int count = by_depth[own_depth];
    for (int depth = 0; depth < own_depth; depth++)
        count += MAX(0, by_depth[depth] - 1);
    return count;
}

static Neighbours find_neighbours(const OtherRuns *runs)
{
    RunCounts counts = {0};
    count_range(runs, 0, OFFSETS_END, &counts);
    int depth = (int)from_field(FIELD_DEPTH, runs->offset);
    return (Neighbours){.present = count_rivals(counts.anywhere, depth) > 0,
                        .ceded = 1 - 1.0 / (1 + count_rivals(counts.in_allocation, depth)),
                        .gpus_ceded = 1 - 1.0 / (1 + count_rivals(counts.on_gpus, depth)),
                        .allocated_cpus = counts.allocated_cpus};
}

/* A run may have come or gone at any time between two looks, so the larger figure counts. */
static void look(OtherRuns *runs, int64_t now_ns)
{
    Neighbours before = runs->latest, now = runs->latest = find_neighbours(runs);
    double span_ns = (double)MAX(0, now_ns - runs->looked_ns);
    runs->sums.present += span_ns * MAX(before.present, now.present);
    runs->sums.ceded += span_ns * MAX(before.ceded, now.ceded);
    runs->sums.gpus_ceded += span_ns * MAX(before.gpus_ceded, now.gpus_ceded);
    runs->sums.allocated_cpus += span_ns * MAX(before.allocated_cpus, now.allocated_cpus);
    runs->looked_ns = MAX(now_ns, runs->looked_ns);
}

static char *visible_gpus(void)
{
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};
    GString *lists = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append(lists, g_getenv(names[i]) ? g_getenv(names[i]) : "");
    return g_string_free(lists, FALSE);
}

static void set_lock(const OtherRuns *runs, short type)
{
    fcntl(runs->fd, F_OFD_SETLK,
          &(struct flock){.l_type = type, .l_start = runs->offset, .l_len = 1});
}

OtherRuns *other_runs_join(Sysroot *root, pid_t pid, const char *allocation, double allocated_cpus)
{
    /* A sysroot is another machine, and has its own runs. A capture has none. */
    const char *folder = *sysroot_folder(root) ? sysroot_folder(root) : "/proc";
    g_autofree char *gpus = visible_gpus();
    OtherRuns *runs = g_new0(OtherRuns, 1);
    runs->fd = sysroot_is_capture(root) ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    runs->offset = (allocated_cpus > 0 ? hash_to_field(FIELD_ALLOCATION, allocation) : 0) |
                   to_field(FIELD_CPUS, (off_t)ceil(allocated_cpus * UNITS_PER_CPU)) |
                   hash_to_field(FIELD_GPUS, gpus) |
                   to_field(FIELD_DEPTH, MAX(0, environment_number(DEPTH_VARIABLE, 0))) |
                   to_field(FIELD_PID, pid);
    set_lock(runs, F_RDLCK);
    runs->latest = find_neighbours(runs);
    runs->looked_ns = runs->taken_ns = clock_now_ns();
    return runs;
}

/* Closing would not be enough while a forked helper still has the descriptor. */
void other_runs_leave(OtherRuns *runs)
{
    if (runs->fd >= 0) {
        set_lock(runs, F_UNLCK);
        close(runs->fd);
    }
    g_free(runs);
}

void other_runs_poll(OtherRuns *runs, int64_t now_ns)
{
    if (now_ns < runs->due_ns)
        return;
    /* A lone run's look is one system call, which is cheaper than timing it. */
    int64_t before_ns = runs->latest.present ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    look(runs, now_ns);
    if (before_ns)
        runs->due_ns =
            now_ns + POLLING_BUDGET * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

Neighbours other_runs_take_means(OtherRuns *runs, int64_t now_ns)
{
    look(runs, now_ns);
    double span_ns = (double)(runs->looked_ns - runs->taken_ns);
    Neighbours sums = runs->sums;
    runs->sums = (Neighbours){0};
    runs->taken_ns = runs->looked_ns;
    if (span_ns <= 0)
        return runs->latest;
    return (Neighbours){.present = sums.present / span_ns,
                        .ceded = sums.ceded / span_ns,
                        .gpus_ceded = sums.gpus_ceded / span_ns,
                        .allocated_cpus = sums.allocated_cpus / span_ns};
}
