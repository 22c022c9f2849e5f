/* The calling thread, which is in one state at a time:
 *
 *     Thread *thread = thread_self();
 *     StateId outer = thread_enter(thread, site);
 *     ...
 *     thread_switch(thread, outer, probe_tick());
 */
#pragma once

#include "lib/probe/state.h"

typedef struct {
    uint64_t key;
    StateId state; /* the same as `outer` where there was no room */
    StateId outer;
} OpenRegion;

typedef struct {
    Process *process;
    ProbeThread *shared;
    StateId state;
    StateId team;  /* its innermost parallel region */
    StateId mutex; /* where it was when it asked for a mutex */
    bool is_main, is_in_mpi;
    unsigned depth, capacity;
    OpenRegion *regions;
} Thread;

extern __attribute__((visibility("hidden"),
                      tls_model("initial-exec"))) _Thread_local Thread *thread_current;

Thread *thread_attach(void);

/* NULL without a meter. */
static inline Thread *thread_self(void)
{
    Thread *thread = thread_current;
    if (thread && thread->process == atomic_load_explicit(&process_attached, memory_order_relaxed))
        return thread;
    return atomic_load_explicit(&process_unmetered, memory_order_relaxed) ? NULL : thread_attach();
}

/* Only its own thread writes a cell, so this needs no locked instruction. */
static inline void word_add(_Atomic uint64_t *word, uint64_t amount)
{
    atomic_store_explicit(word, atomic_load_explicit(word, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static inline void thread_count(Thread *thread, StateId state)
{
    word_add(&thread->shared->cells[state].calls, 1);
}

static inline void thread_add_ticks(Thread *thread, StateId state, uint64_t ticks)
{
    word_add(&thread->shared->cells[state].time, 2 * ticks);
}

static inline void thread_open(Thread *thread, StateId state, uint64_t tick)
{
    word_add(&thread->shared->cells[state].time, 1 - 2 * tick);
}

static inline void thread_close(Thread *thread, StateId state, uint64_t tick)
{
    word_add(&thread->shared->cells[state].time, 2 * tick - 1);
}

static inline bool thread_has_open(const Thread *thread, StateId state)
{
    return atomic_load_explicit(&thread->shared->cells[state].time, memory_order_relaxed) & 1;
}

static inline void thread_switch(Thread *thread, StateId state, uint64_t tick)
{
    thread_close(thread, thread->state, tick);
    thread_open(thread, state, tick);
    thread->state = state;
}

/* Counts a call and moves to a site inside `parent`. Returns the state that it left. */
static inline StateId thread_enter_under(Thread *thread, StateId parent, CallSite site)
{
    StateId outer = thread->state;
    StateId state = state_find(thread->process, parent, site);
    if (state) {
        thread_count(thread, state);
        thread_switch(thread, state, probe_tick());
    }
    return outer;
}

static inline StateId thread_enter(Thread *thread, CallSite site)
{
    return thread_enter_under(thread, thread->state, site);
}
