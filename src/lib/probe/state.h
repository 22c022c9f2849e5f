/* The tree of states: which region, construct or call a thread is in, and inside what. */
#pragma once

#include <stddef.h>

#include "lib/probe/process.h"

typedef uint16_t StateId; /* 0 is the root */

typedef struct {
    StateKind kind;
    uint32_t team;
    uint64_t key;     /* an address in code, or anything that stands for `name` */
    const char *name; /* NULL for an address */
    size_t name_length;
    uintptr_t caller; /* of a parallel region whose key is its outlined function */
} CallSite;

static inline uint64_t state_edge(StateId parent, const CallSite *site)
{
    return (uint64_t)site->team << 32 | (uint64_t)site->kind << 16 | parent;
}

/* The slot that holds an edge, or the free one where it belongs. */
static inline Slot *state_slot(Process *process, uint64_t edge, uint64_t key, bool *is_found)
{
    uint64_t index = ((key ^ edge << 20 ^ edge >> 12) * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
    for (;; index++) {
        Slot *slot = &process->slots[index % PROCESS_SLOTS];
        uint64_t held = atomic_load_explicit(&slot->edge, memory_order_acquire);
        *is_found = held == edge && slot->key == key;
        if (*is_found || !held)
            return slot;
    }
}

StateId state_add(Process *process, StateId parent, const CallSite *site);

/* The state of being at a site inside `parent`, or 0 if there is no room for it. Recursion is
 * folded, so the tree stays small. Only the first visit takes a lock. */
static inline StateId state_find(Process *process, StateId parent, CallSite site)
{
    bool is_found;
    const Slot *slot = state_slot(process, state_edge(parent, &site), site.key, &is_found);
    return __builtin_expect(is_found, true) ? slot->state : state_add(process, parent, &site);
}

static inline StateKind state_kind(const Process *process, StateId state)
{
    return process->file->states[state].kind;
}
