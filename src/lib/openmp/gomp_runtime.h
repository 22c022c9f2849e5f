/* The real entry points behind the wrappers. A process may hold several OpenMP runtimes, and each
 * caller must go on reaching its own. */
#pragma once

#include <stdbool.h>

#include "lib/preload/preload.h"

/* Entry points that start a team. All take the outlined function and its data first. */
#define GOMP_PARALLELS(X)                                                                          \
    X(GOMP_parallel)                                                                               \
    X(GOMP_parallel_loop_dynamic)                                                                  \
    X(GOMP_parallel_loop_guided)                                                                   \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)                                               \
    X(GOMP_parallel_loop_nonmonotonic_dynamic)                                                     \
    X(GOMP_parallel_loop_nonmonotonic_guided)                                                      \
    X(GOMP_parallel_loop_nonmonotonic_runtime)                                                     \
    X(GOMP_parallel_loop_runtime)                                                                  \
    X(GOMP_parallel_loop_static)                                                                   \
    X(GOMP_parallel_reductions)                                                                    \
    X(GOMP_parallel_sections)

/* Entry points that make tasks. */
#define GOMP_TASKS(X) X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull)

/* Entry points that wait, each with at most one argument. The columns are the name, the state, and
 * whether OMPT reports the same wait. */
#define GOMP_WAITS(X)                                                                              \
    X(GOMP_barrier, STATE_BARRIER, true)                                                           \
    X(GOMP_barrier_cancel, STATE_BARRIER, true)                                                    \
    X(GOMP_loop_end, STATE_BARRIER, true)                                                          \
    X(GOMP_loop_end_cancel, STATE_BARRIER, true)                                                   \
    X(GOMP_sections_end, STATE_BARRIER, true)                                                      \
    X(GOMP_sections_end_cancel, STATE_BARRIER, true)                                               \
    X(GOMP_single_copy_start, STATE_BARRIER, true)                                                 \
    X(GOMP_taskgroup_end, STATE_TASK_SUSPEND, true)                                                \
    X(GOMP_taskwait, STATE_TASK_SUSPEND, true)                                                     \
    X(GOMP_taskwait_depend, STATE_TASK_SUSPEND, true)                                              \
    X(GOMP_atomic_start, STATE_LOCK, true)                                                         \
    X(GOMP_critical_name_start, STATE_LOCK, true)                                                  \
    X(GOMP_critical_start, STATE_LOCK, true)                                                       \
    X(GOMP_ordered_start, STATE_LOCK, true)                                                        \
    X(omp_set_lock, STATE_LOCK, false)                                                             \
    X(omp_set_lock_, STATE_LOCK, false)                                                            \
    X(omp_set_nest_lock, STATE_LOCK, false)                                                        \
    X(omp_set_nest_lock_, STATE_LOCK, false)

typedef void Outlined(void *data);
typedef Word GompParallel(Outlined *function, void *data, Word, Word, Word, Word, Word, Word);
typedef void GompTask(Outlined *function, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                      Word);
typedef Word GompWait(Word);

typedef struct {
    bool has_ompt; /* LLVM's or Intel's runtime, which also defines GCC's entry points */
    int (*omp_get_num_threads)(void);
#define PARALLEL(name) GompParallel *name;
#define TASK(name) GompTask *name;
#define WAIT(name, kind, in_ompt) GompWait *name;
    GOMP_PARALLELS(PARALLEL)
    GOMP_TASKS(TASK)
    GOMP_WAITS(WAIT)
#undef PARALLEL
#undef TASK
#undef WAIT
} GompRuntime;

/* The runtime that was loaded at start-up, or NULL. If there is one, all callers use it. */
extern __attribute__((visibility("hidden"))) const GompRuntime *gomp_global_runtime;

const GompRuntime *gomp_private_runtime(uintptr_t address);

static inline const GompRuntime *gomp_runtime(uintptr_t caller)
{
    return gomp_global_runtime ? gomp_global_runtime : gomp_private_runtime(caller);
}
