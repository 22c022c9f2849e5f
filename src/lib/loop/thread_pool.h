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
    _Atomic int64_t spin_ns; /* at most, in the next wait of either side */
    _Atomic int cpus[2];     /* where the thread and its caller last announced a state */
    bool is_crowded;
    unsigned generation; /* of the process in which it runs: a fork leaves threads behind */
    pthread_t thread;
};

/* Starts the thread unless it is running, as one of `n_threads`. Returns 0 or an errno code. */
int loop_hand_start(PoolThread *pool_thread, void (*work)(PoolThread *pool_thread),
                    unsigned n_threads);

/* Has it call `work` once, and waits until it has. `spare_ns` is how long a wait may be spent
 * spinning, to save the time of waking. */
void loop_hand_wake(PoolThread *pool_thread, int64_t spare_ns);
void loop_hand_wait(PoolThread *pool_thread);

void loop_hand_stop(PoolThread *pool_thread);
