/* Parallel regions and tasks as states, for both OpenMP front ends.
 *
 * Neither runtime reports when a worker leaves the barrier that ends a region. So threads record no
 * time there. The meter computes that wait as the region's length less the recorded states.
 */
#pragma once

#include "lib/probe/thread.h"

typedef struct {
    uintptr_t site, caller;
    uint64_t fork_tick;
    Thread *primary;
    StateId outer;
    StateId outer_team;
    unsigned outer_depth;
    StateId state; /* 0 where the region is only counted */
    unsigned size;
} Team;

static inline StateId team_part(StateId parallel, StateKind part)
{
    return parallel + (part - STATE_PARALLEL);
}

static inline Team team_fork(Thread *primary, uintptr_t site, uintptr_t caller)
{
    return (Team){.site = site,
                  .caller = caller,
                  .fork_tick = probe_tick(),
                  .primary = primary,
                  .outer = primary->state,
                  .outer_team = primary->team,
                  .outer_depth = primary->depth};
}

/* A thread starts on its part of a region. Returns whether team_arrive must follow. */
static inline bool team_enter(Team *team, Thread *thread, unsigned size)
{
    CallSite site = {
        .kind = STATE_PARALLEL, .team = size, .key = team->site, .caller = team->caller};
    StateId state = state_find(thread->process, team->outer, site);
    if (!state)
        return false;
    if (thread == team->primary) {
        thread_count(thread, state);
        if (thread_has_open(thread, state))
            return false; /* a region of one thread, inside itself */
        thread_open(thread, state, team->fork_tick);
        team->state = state;
        team->size = size;
    }
    uint64_t now = probe_tick();
    thread_close(thread, thread->state, team->fork_tick);
    thread_add_ticks(thread, team_part(state, STATE_FORK), now - team->fork_tick);
    thread->team = state;
    thread->state = team_part(state, STATE_WORK);
    thread_open(thread, thread->state, now);
    return true;
}

/* A thread reaches the barrier at the region's end. Regions that it left open end here. */
static inline void team_arrive(Thread *thread, uint64_t tick)
{
    thread_switch(thread, 0, tick);
    while (thread->depth > 0 && thread->regions[thread->depth - 1].state > thread->team)
        thread->depth--;
}

/* The region ends, and the primary thread continues. The join began at `all_arrived`. */
static inline void team_join(const Team *team, uint64_t all_arrived)
{
    if (!team->state)
        return;
    Thread *thread = team->primary;
    uint64_t now = probe_tick();
    if (all_arrived > team->fork_tick && all_arrived < now)
        thread_add_ticks(thread, team_part(team->state, STATE_JOIN),
                         team->size * (now - all_arrived));
    thread_close(thread, team->state, now);
    thread_switch(thread, team->outer, now);
    thread->team = team->outer_team;
    if (thread->depth > team->outer_depth)
        thread->depth = team->outer_depth;
}

/* The state for running the task at a site, or 0. */
static inline StateId task_state(Thread *thread, uintptr_t site)
{
    StateId from = thread->team ? thread->team : thread->state;
    return state_find(thread->process, from, (CallSite){.kind = STATE_TASK, .key = site});
}

/* The state that a thread resumes in, after a suspension that began in `state`. */
static inline StateId task_resumed(const Thread *thread, StateId state)
{
    return state + (state_kind(thread->process, state) == STATE_TASK);
}
