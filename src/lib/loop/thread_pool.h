/* Threads that wait for work. They spin for a moment, in case more comes at once, and then sleep.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define CACHE_LINE 64

typedef struct PoolThread PoolThread;

/* One thread. All zeros is one that has not started. */
struct PoolThread {
    _Atomic uint32_t state;
    void (*work)(PoolThread *pool_thread);
    _Atomic int64_t spin_ns; /* the longest that either side spins in its next wait */
    _Atomic int cpus[2];     /* where the thread and its caller last announced a state */
    bool is_oversubscribed;
    unsigned generation; /* counts forks: a forked child has lost the thread */
    pthread_t thread;
};

/* Starts the thread unless it is running, as one of `n_threads`. Returns 0 or an errno code. */
int loop_thread_start(PoolThread *pool_thread, void (*work)(PoolThread *pool_thread),
                      unsigned n_threads);

/* loop_thread_wake has the thread call `work` once, and loop_thread_wait waits for that to end.
 * `spare_ns` is how long either side may spin before it sleeps. */
void loop_thread_wake(PoolThread *pool_thread, int64_t spare_ns);
void loop_thread_wait(PoolThread *pool_thread);

void loop_thread_stop(PoolThread *pool_thread);
