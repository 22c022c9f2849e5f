#include "lib/loop/thread_pool.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Sleeping and waking cost about LEAST_SPIN_NS, which is negligible after MOST_SPIN_NS. */
#define LEAST_SPIN_NS (30 * NS_PER_US)
#define MOST_SPIN_NS NS_PER_MS

/* The thread and its caller take turns, so at most one of them waits for the state to change. */
enum {
    IDLE,
    BUSY,
    STOPPING,
    HAS_SLEEPER = 4,
};

static unsigned generation = 1;

static void count_fork(void)
{
    generation++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static uint32_t state_of(PoolThread *pool_thread)
{
    return atomic_load_explicit(&pool_thread->state, memory_order_acquire) & ~HAS_SLEEPER;
}

static void wait_while(PoolThread *pool_thread, uint32_t state)
{
    int64_t spin_ns = atomic_load_explicit(&pool_thread->spin_ns, memory_order_relaxed),
            until_ns = 0;
    for (unsigned spins = 1; spin_ns && state_of(pool_thread) == state; spins++) {
        relax();
        if (spins % 32)
            continue;
        int64_t now_ns = clock_awake_ns();
        if (!until_ns)
            until_ns = now_ns + spin_ns;
        /* On a busy machine the other side may be waiting for this very CPU. */
        if (now_ns > until_ns || sched_getcpu() == pool_thread->cpus[state == IDLE])
            break;
    }
    while (state_of(pool_thread) == state) {
        uint32_t expected = state;
        atomic_compare_exchange_strong(&pool_thread->state, &expected, state | HAS_SLEEPER);
        syscall(SYS_futex, &pool_thread->state, FUTEX_WAIT_PRIVATE, state | HAS_SLEEPER, NULL);
    }
}

static void announce(PoolThread *pool_thread, uint32_t state)
{
    atomic_store_explicit(&pool_thread->cpus[state != IDLE], sched_getcpu(), memory_order_relaxed);
    if (atomic_exchange(&pool_thread->state, state) & HAS_SLEEPER)
        syscall(SYS_futex, &pool_thread->state, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

/* The kernel may wake a thread on its waker's CPU, where the two would compete. This moves the
 * thread away without pinning it, since the program or its launcher may manage affinity. */
static void leave_callers_cpu(const PoolThread *pool_thread)
{
    int cpu = pool_thread->cpus[1];
    cpu_set_t allowed, others;
    if (pool_thread->is_oversubscribed || sched_getcpu() != cpu ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

static void *serve(void *data)
{
    PoolThread *pool_thread = data;
    announce(pool_thread, IDLE);
    for (;;) {
        wait_while(pool_thread, IDLE);
        if (state_of(pool_thread) == STOPPING)
            return NULL;
        leave_callers_cpu(pool_thread);
        pool_thread->work(pool_thread);
        announce(pool_thread, IDLE);
    }
}

int loop_thread_start(PoolThread *pool_thread, void (*work)(PoolThread *pool_thread),
                      unsigned n_threads)
{
    if (pool_thread->generation == generation)
        return 0;
    /* With fewer CPUs than threads, a spinning thread would keep the awaited one from running. */
    cpu_set_t cpus;
    bool is_oversubscribed =
        sched_getaffinity(0, sizeof cpus, &cpus) == 0 && (unsigned)CPU_COUNT(&cpus) < n_threads;
    *pool_thread =
        (PoolThread){.state = BUSY, .work = work, .is_oversubscribed = is_oversubscribed};

    /* Leave signals to the program's own threads, except those that a thread causes itself. */
    static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++)
        sigdelset(&blocked, FAULTS[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = pthread_create(&pool_thread->thread, NULL, serve, pool_thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return error;
    pool_thread->generation = generation;
    loop_thread_wait(pool_thread); /* so that its start is not timed as a launch */
    return 0;
}

void loop_thread_wake(PoolThread *pool_thread, int64_t spare_ns)
{
    int64_t spin_ns =
        pool_thread->is_oversubscribed ? 0 : MAX(LEAST_SPIN_NS, MIN(spare_ns, MOST_SPIN_NS));
    atomic_store_explicit(&pool_thread->spin_ns, spin_ns, memory_order_relaxed);
    announce(pool_thread, BUSY);
}

void loop_thread_wait(PoolThread *pool_thread)
{
    wait_while(pool_thread, BUSY);
}

void loop_thread_stop(PoolThread *pool_thread)
{
    if (pool_thread->generation != generation)
        return;
    announce(pool_thread, STOPPING);
    pthread_join(pool_thread->thread, NULL);
}
