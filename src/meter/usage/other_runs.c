#include "meter/usage/other_runs.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "meter/usage/descendants.h"
#include "meter/usage/launch.h"
#include "meter/usage/run_locks.h"

/* Looking takes at most one part in this many of a CPU. */
#define POLLING_BUDGET 500

#define MOST_NESTING 16

struct OtherRuns {
    int fd;
    RunLock own;
    GArray *others;
    int64_t due_ns, looked_ns, taken_ns;
    Neighbours latest, sums; /* the sums are weighted by nanoseconds */
};

static int compare_pids(const void *pid, const void *run)
{
    return *(const pid_t *)pid - ((const RunLock *)run)->pid;
}

static const RunLock *find_run(const OtherRuns *runs, pid_t pid)
{
    return runs->others->len == 0 ? NULL
                                  : bsearch(&pid, runs->others->data, runs->others->len,
                                            sizeof(RunLock), compare_pids);
}

/* The run of our nearest ancestor that has one, else the outermost run of our scheduler's job. */
static pid_t find_parent(const OtherRuns *runs, const char *enclosing_job)
{
    ProcessStatus status;
    for (pid_t pid = runs->own.pid; runs->others->len > 0 && process_status(pid, &status);
         pid = status.parent) {
        if (find_run(runs, status.parent))
            return status.parent;
    }
    for (guint i = 0; enclosing_job && i < runs->others->len; i++) {
        const RunLock *run = &g_array_index(runs->others, RunLock, i);
        if (run->job == run_lock_job_hash(enclosing_job))
            return run->pid;
    }
    return 0;
}

/* Takes what the siblings of `member`, which is our run or one around it, leave of our part. */
static void add_siblings(const OtherRuns *runs, const RunLock *member, GHashTable *allocations,
                         Neighbours *neighbours)
{
    int n_in_allocation = 1, n_on_gpu[SHARED_GPUS] = {0};
    for (guint i = 0; i < runs->others->len; i++) {
        const RunLock *run = &g_array_index(runs->others, RunLock, i);
        if (run->pid == member->pid ||
            find_run(runs, run->parent) != find_run(runs, member->parent) ||
            run->parent == runs->own.pid)
            continue;
        neighbours->present = 1;
        if (run->allocation == runs->own.allocation)
            n_in_allocation++;
        else if (g_hash_table_add(allocations, GUINT_TO_POINTER(run->allocation)))
            neighbours->allocated_cpus += run->cpus;
        for (int gpu = 0; gpu < SHARED_GPUS; gpu++)
            n_on_gpu[gpu] += (run->gpus >> gpu & 1) != 0;
    }
    neighbours->ceded = 1 - (1 - neighbours->ceded) / n_in_allocation;
    for (int gpu = 0; gpu < SHARED_GPUS; gpu++)
        neighbours->gpus_ceded[gpu] = 1 - (1 - neighbours->gpus_ceded[gpu]) / (1 + n_on_gpu[gpu]);
}

static Neighbours find_neighbours(OtherRuns *runs)
{
    Neighbours neighbours = {0};
    run_locks_list(runs->fd, runs->others);
    if (runs->others->len == 0)
        return neighbours;
    g_autoptr(GHashTable) allocations = g_hash_table_new(NULL, NULL);
    const RunLock *member = &runs->own;
    for (int depth = 0; member && depth < MOST_NESTING;
         depth++, member = find_run(runs, member->parent))
        add_siblings(runs, member, allocations, &neighbours);
    return neighbours;
}

/* sum += scale * the larger of a and b, for each member. */
static void add_larger(Neighbours *sum, const Neighbours *a, const Neighbours *b, double scale)
{
    sum->present += scale * MAX(a->present, b->present);
    sum->ceded += scale * MAX(a->ceded, b->ceded);
    sum->allocated_cpus += scale * MAX(a->allocated_cpus, b->allocated_cpus);
    for (int gpu = 0; gpu < SHARED_GPUS; gpu++)
        sum->gpus_ceded[gpu] += scale * MAX(a->gpus_ceded[gpu], b->gpus_ceded[gpu]);
}

/* A run may have come or gone at any time between two looks, so the larger figure counts. */
static void look(OtherRuns *runs, int64_t now_ns)
{
    Neighbours now = find_neighbours(runs);
    if (now.present || runs->latest.present)
        add_larger(&runs->sums, &runs->latest, &now, (double)MAX(0, now_ns - runs->looked_ns));
    runs->latest = now;
    runs->looked_ns = MAX(now_ns, runs->looked_ns);
}

OtherRuns *other_runs_join(Sysroot *root, pid_t pid, const char *allocation, double allocated_cpus,
                           unsigned gpus)
{
    const char *job_id = launch_job_id();
    gboolean is_enclosed = job_id && g_strcmp0(g_getenv(ENCLOSING_JOB_VARIABLE), job_id) == 0;
    OtherRuns *runs = g_new0(OtherRuns, 1);
    runs->fd = run_locks_open(root);
    runs->others = g_array_new(FALSE, FALSE, sizeof(RunLock));
    runs->own =
        (RunLock){.pid = pid,
                  .allocation = allocated_cpus > 0 ? run_lock_allocation_hash(allocation) : 0,
                  .cpus = allocated_cpus,
                  .gpus = gpus,
                  .job = job_id && !is_enclosed ? run_lock_job_hash(job_id) : 0};
    run_locks_list(runs->fd, runs->others);
    runs->own.parent = find_parent(runs, is_enclosed ? job_id : NULL);
    run_locks_set(runs->fd, &runs->own);
    runs->latest = find_neighbours(runs);
    runs->looked_ns = runs->taken_ns = clock_now_ns();
    return runs;
}

/* Closing would not be enough while a forked helper still has the descriptor. */
void other_runs_leave(OtherRuns *runs)
{
    run_locks_set(runs->fd, NULL);
    sysroot_close(runs->fd);
    g_array_unref(runs->others);
    g_free(runs);
}

void other_runs_set_gpus(OtherRuns *runs, unsigned gpus)
{
    if (gpus != runs->own.gpus) {
        runs->own.gpus = gpus;
        run_locks_set(runs->fd, &runs->own);
    }
}

void other_runs_poll(OtherRuns *runs, int64_t now_ns)
{
    if (now_ns < runs->due_ns)
        return;
    /* A lone run's look is one system call, which is cheaper than timing it. */
    int64_t before_ns = runs->others->len > 0 ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    look(runs, now_ns);
    if (before_ns)
        runs->due_ns =
            now_ns + POLLING_BUDGET * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

Neighbours other_runs_take_means(OtherRuns *runs, int64_t now_ns)
{
    look(runs, now_ns);
    Neighbours means = {0};
    if (runs->looked_ns > runs->taken_ns)
        add_larger(&means, &runs->sums, &runs->sums,
                   1 / (double)(runs->looked_ns - runs->taken_ns));
    else
        means = runs->latest;
    runs->sums = (Neighbours){0};
    runs->taken_ns = runs->looked_ns;
    return means;
}
