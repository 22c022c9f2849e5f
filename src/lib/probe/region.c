#include "lib/probe/region.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Names are told apart by content, since callers reuse buffers. */
static inline uint64_t name_key(const char *name, size_t length)
{
    const uint64_t odd = UINT64_C(0xff51afd7ed558ccd);
    uint64_t key = length * odd;
    uint64_t word;
    for (; length >= sizeof word; name += sizeof word, length -= sizeof word) {
        memcpy(&word, name, sizeof word);
        key = (key ^ word) * odd;
        key ^= key >> 29;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)*name++;
    return (key ^ word) * odd;
}

static bool grow(Thread *thread)
{
    int saved_errno = errno;
    unsigned capacity = 2 * thread->capacity + 16;
    OpenRegion *regions = NULL;
    if (capacity < 1 << 20) /* a program that never ends its regions must not fill the memory */
        regions = realloc(thread->regions, capacity * sizeof *regions);
    errno = saved_errno;
    if (!regions) {
        process_saw(thread->process, PROBE_SAW_OVERFLOW);
        return false;
    }
    thread->regions = regions;
    thread->capacity = capacity;
    return true;
}

static inline _Atomic bool *shared_name(Process *process, uint64_t key)
{
    return &process->is_shared_name[(key >> 40) % PROBE_MAX_STATES];
}

/* Other threads read `host` at every region, so it is written only when it changes for them. */
static inline void offer_host(const Thread *thread)
{
    Process *process = thread->process;
    if (thread->is_main && !thread->team && process->host != thread->state &&
        !(thread->state && *shared_name(process, process->notes[thread->state].key)))
        atomic_store_explicit(&process->host, thread->state, memory_order_release);
}

static inline StateId find_host(Process *process)
{
    StateId host = process->host;
    for (StateId state = host; state; state = process->file->states[state].parent) {
        if (*shared_name(process, process->notes[state].key))
            host = process->file->states[state].parent;
    }
    return host;
}

/* Opens a region of `owner` again, without counting a call. */
static void reopen(Thread *thread, const Process *owner, OpenRegion region, uint64_t tick)
{
    const char *name = region.state == region.outer ? NULL : owner->notes[region.state].name;
    StateId outer = thread->state;
    CallSite site = {.kind = STATE_USER,
                     .team = 0,
                     .key = region.key,
                     .name = name,
                     .name_length = name ? strlen(name) : 0};
    StateId state = name ? state_find(thread->process, outer, site) : 0;
    if (state)
        thread_switch(thread, state, tick);
    thread->regions[thread->depth++] = (OpenRegion){region.key, thread->state, outer};
}

void region_inherit(Thread *thread, const Thread *parent)
{
    for (unsigned i = 0; i < parent->depth && (i < thread->capacity || grow(thread)); i++)
        reopen(thread, parent->process, parent->regions[i], probe_tick());
    offer_host(thread);
}

void region_begin(const char *name, size_t length)
{
    Thread *thread = thread_self();
    if (!thread || (thread->depth == thread->capacity && !grow(thread)))
        return;
    uint64_t key = name_key(name, length);
    if (!thread->is_main && !*shared_name(thread->process, key))
        *shared_name(thread->process, key) = true;
    StateId host = thread->is_main || thread->state ? 0 : find_host(thread->process);
    StateId outer = thread_enter_under(thread, host ? host : thread->state,
                                       (CallSite){.kind = STATE_USER,
                                                  .team = host != 0,
                                                  .key = key,
                                                  .name = name,
                                                  .name_length = length});
    thread->regions[thread->depth++] = (OpenRegion){key, thread->state, outer};
    offer_host(thread);
}

void region_begin_peer(const char *name, size_t length, uint64_t calls)
{
    Thread *thread = thread_self();
    if (!thread)
        return;
    _Atomic bool *is_shared = shared_name(thread->process, name_key(name, length));
    if (!*is_shared)
        *is_shared = true;
    StateId outer = thread->state;
    region_begin(name, length);
    if (thread->state != outer)
        word_add(&thread->shared->cells[thread->state].calls, calls - 1);
}

/* Regions may overlap: those that were opened inside this one stay open. */
static void end_out_of_turn(Thread *thread, uint64_t key)
{
    unsigned depth = thread->depth;
    unsigned at = depth;
    StateId expected = thread->state;
    bool is_reachable = true; /* no OpenMP construct began or ended in between */
    while (at-- > 0) {
        OpenRegion region = thread->regions[at];
        is_reachable &= region.state == expected;
        expected = region.outer;
        if (region.key != key)
            continue;
        if (!is_reachable)
            break;
        uint64_t tick = probe_tick();
        thread_switch(thread, region.outer, tick);
        thread->depth = at;
        while (++at < depth)
            reopen(thread, thread->process, thread->regions[at], tick);
        return;
    }
    process_saw(thread->process, PROBE_SAW_UNMATCHED_END);
}

void region_end(const char *name, size_t length)
{
    Thread *thread = thread_self();
    if (!thread)
        return;
    uint64_t key = name_key(name, length);
    OpenRegion top = thread->depth ? thread->regions[thread->depth - 1] : (OpenRegion){~key};
    if (top.key == key && top.state == thread->state) {
        thread_switch(thread, top.outer, probe_tick());
        thread->depth--;
    } else {
        end_out_of_turn(thread, key);
    }
    offer_host(thread);
}

void region_work(double units)
{
    Thread *thread = thread_self();
    if (!thread || !isfinite(units))
        return;
    _Atomic double *work = &thread->shared->work;
    atomic_store_explicit(work, atomic_load_explicit(work, memory_order_relaxed) + units,
                          memory_order_relaxed);
}

double region_energy_j(void)
{
    Thread *thread = thread_self();
    return thread ? process_energy_j(thread->process) : NAN;
}
