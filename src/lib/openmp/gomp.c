/* The front end for GCC's runtime, which has no tool interface: wrappers of its entry points. */
#include "lib/openmp/gomp_runtime.h"
#include "lib/openmp/team.h"

/* Parallel regions */

typedef struct {
    Word reductions; /* GOMP_parallel_reductions reads the first word of the data */
    Outlined *function;
    void *data;
    Team team;
} GompLaunch;

/* Joining starts when the last thread has nothing left to do. */
static void note_arrival(const Thread *thread, uint64_t tick)
{
    atomic_store_explicit(&thread->process->notes[thread->team].last_arrival, tick,
                          memory_order_relaxed);
}

static void run_member(void *data)
{
    GompLaunch *launch = data;
    unsigned size = gomp_runtime((uintptr_t)launch->function)->omp_get_num_threads();
    Thread *thread = thread_self();
    bool is_timed = thread && team_enter(&launch->team, thread, size);
    launch->function(launch->data);
    if (is_timed) {
        uint64_t now = probe_tick();
        team_arrive(thread, now);
        note_arrival(thread, now);
    }
}

#define WRAP_PARALLEL(name)                                                                        \
    EXPORT GompParallel name;                                                                      \
    Word name(Outlined *function, void *data, Word a, Word b, Word c, Word d, Word e, Word f)      \
    {                                                                                              \
        const GompRuntime *runtime = gomp_runtime((uintptr_t)function);                            \
        Thread *thread = runtime->has_ompt ? NULL : thread_self();                                 \
        if (!thread)                                                                               \
            return runtime->name(function, data, a, b, c, d, e, f);                                \
        process_saw(thread->process, PROBE_SAW_GOMP);                                              \
        Word reductions = runtime->name == runtime->GOMP_parallel_reductions ? *(Word *)data : 0;  \
        GompLaunch launch = {reductions, function, data,                                           \
                             team_fork(thread, (uintptr_t)function, CALL_SITE())};                 \
        Word result = runtime->name(run_member, &launch, a, b, c, d, e, f);                        \
        team_join(&launch.team, thread->process->notes[launch.team.state].last_arrival);           \
        return result;                                                                             \
    }
GOMP_PARALLELS(WRAP_PARALLEL)

/* Tasks
 *
 * The runtime copies a task's data and writes into it, so nothing can be added there. Instead, each
 * task function is replaced with a thunk that knows its own number. */

enum {
    THUNKS = 512,
    TASKLOOP_NOGROUP = 1 << 11,
};

static Outlined *_Atomic task_functions[THUNKS];

__attribute__((noinline)) static void run_task(void *data, unsigned number)
{
    Outlined *function = atomic_load_explicit(&task_functions[number], memory_order_relaxed);
    (void)gomp_runtime((uintptr_t)function); /* in case it ends with a tail call */
    Thread *thread = thread_self();
    StateId state = thread ? task_state(thread, (uintptr_t)function) : 0;
    if (!state) {
        function(data);
        return;
    }
    StateId outer = thread->state;
    thread_count(thread, state);
    thread_switch(thread, state, probe_tick());
    function(data);
    uint64_t now = probe_tick();
    thread_switch(thread, outer, now);
    if (!outer)
        note_arrival(thread, now);
}

/* clang-format off */
#define OCTAL_1(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define OCTAL_2(X, n) OCTAL_1(X, n##0) OCTAL_1(X, n##1) OCTAL_1(X, n##2) OCTAL_1(X, n##3) \
                      OCTAL_1(X, n##4) OCTAL_1(X, n##5) OCTAL_1(X, n##6) OCTAL_1(X, n##7)
#define EACH_THUNK(X) OCTAL_2(X, 00) OCTAL_2(X, 01) OCTAL_2(X, 02) OCTAL_2(X, 03) \
                      OCTAL_2(X, 04) OCTAL_2(X, 05) OCTAL_2(X, 06) OCTAL_2(X, 07)
#define DEFINE_THUNK(n) static void thunk_##n(void *data) { run_task(data, n); }
#define LIST_THUNK(n) thunk_##n,
EACH_THUNK(DEFINE_THUNK)
static Outlined *const THUNK_TABLE[THUNKS] = {EACH_THUNK(LIST_THUNK)};
/* clang-format on */

static Outlined *thunk_for(Thread *thread, Outlined *function)
{
    for (unsigned i = 0; i < THUNKS; i++) {
        unsigned number = ((uintptr_t)function / 16 + i) % THUNKS;
        Outlined *held = task_functions[number];
        if (!held && atomic_compare_exchange_strong(&task_functions[number], &held, function))
            held = function;
        if (held == function)
            return THUNK_TABLE[number];
    }
    process_saw(thread->process, PROBE_SAW_OVERFLOW);
    return function;
}

/* A taskloop, whose flags are its sixth argument, also waits for its tasks. */
#define WRAP_TASK(name)                                                                            \
    EXPORT GompTask name;                                                                          \
    void name(Outlined *function, Word a, Word b, Word c, Word d, Word flags, Word e, Word f,      \
              Word g, Word h, Word i)                                                              \
    {                                                                                              \
        const GompRuntime *runtime = gomp_runtime((uintptr_t)function);                            \
        Thread *thread = runtime->has_ompt ? NULL : thread_self();                                 \
        if (!thread) {                                                                             \
            runtime->name(function, a, b, c, d, flags, e, f, g, h, i);                             \
            return;                                                                                \
        }                                                                                          \
        bool waits = runtime->name != runtime->GOMP_task && !(flags & TASKLOOP_NOGROUP);           \
        CallSite site = {.kind = waits ? STATE_TASK_SUSPEND : STATE_TASK_CREATE,                   \
                         .key = (uintptr_t)function};                                              \
        StateId outer = thread_enter(thread, site);                                                \
        runtime->name(thunk_for(thread, function), a, b, c, d, flags, e, f, g, h, i);              \
        thread_switch(thread, outer, probe_tick());                                                \
    }
GOMP_TASKS(WRAP_TASK)

/* Waits */

static inline Word wait_in(GompWait *real, Word argument, CallSite site)
{
    Thread *thread = thread_self();
    if (!thread)
        return real(argument);
    StateId outer = thread_enter(thread, site);
    Word result = real(argument);
    thread_switch(thread, site.kind == STATE_TASK_SUSPEND ? task_resumed(thread, outer) : outer,
                  probe_tick());
    return result;
}

#define WRAP_WAIT(name, kind, in_ompt)                                                             \
    EXPORT GompWait name;                                                                          \
    Word name(Word argument)                                                                       \
    {                                                                                              \
        const GompRuntime *runtime = gomp_runtime(CALL_SITE());                                    \
        if ((in_ompt) && runtime->has_ompt)                                                        \
            return runtime->name(argument);                                                        \
        return wait_in(runtime->name, argument, (CallSite){kind, 0, CALL_SITE()});                 \
    }
GOMP_WAITS(WRAP_WAIT)
