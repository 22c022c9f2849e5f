#include "lib/probe/state.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/probe/module.h"

/* Where a text starts in the file, or 0 if it does not fit. Paths recur, so texts are shared. */
static uint32_t intern(Process *process, const char *text)
{
    char *texts = process->file->text;
    for (uint32_t at = 1; at < process->text_used; at += strlen(texts + at) + 1) {
        if (strcmp(texts + at, text) == 0)
            return at;
    }
    size_t size = strlen(text) + 1;
    uint32_t at = process->text_used;
    if (size > PROBE_TEXT_BYTES - at)
        return 0;
    memcpy(texts + at, text, size);
    process->text_used += size;
    return at;
}

/* The name of a site, or the path of its binary, to be freed. */
static char *describe(const CallSite *site, uint64_t *address)
{
    if (site->name)
        return strndup(site->name,
                       site->name_length < PROBE_MAX_NAME ? site->name_length : PROBE_MAX_NAME);
    Module module;
    char *path = NULL;
    if (module_at(site->key, &module))
        path = realpath(*module.path ? module.path : "/proc/self/exe", NULL);
    *address = path ? site->key - module.bias : 0;
    return path ? path : strdup("");
}

/* A task belongs to its team, whichever task or barrier its thread has left to run it. */
static StateId task_parent(const ProbeState *states, StateId from)
{
    StateId parent = from;
    for (StateId state = from; state; state = states[state].parent) {
        if (states[state].kind == STATE_PARALLEL)
            return state;
        if (states[state].kind != STATE_USER)
            parent = states[state].parent;
    }
    return parent;
}

/* The nearest enclosing state of the same site, or 0. The search stops at a team of several
 * threads. */
static StateId enclosing_same_site(const Process *process, StateId state, const CallSite *site)
{
    const ProbeState *states = process->file->states;
    for (; state && states[state].team <= 1; state = states[state].parent) {
        if (states[state].kind == site->kind && process->notes[state].key == site->key)
            return state;
    }
    return 0;
}

static StateId append(Process *process, StateId parent, const CallSite *site, const char *text,
                      uint64_t address)
{
    ProbeFile *file = process->file;
    unsigned parts = site->kind == STATE_PARALLEL ? STATE_END_BARRIER - STATE_PARALLEL
                     : site->kind == STATE_TASK   ? STATE_TASK_COMPLETE - STATE_TASK
                                                  : 0;
    StateId state = file->n_states;
    uint32_t at = state + parts < PROBE_MAX_STATES ? intern(process, text) : 0;
    if (!at)
        return 0;
    file->states[state] = (ProbeState){
        .parent = parent, .kind = site->kind, .team = site->team, .text = at, .address = address};
    for (unsigned i = 1; i <= parts; i++)
        file->states[state + i] = (ProbeState){
            .parent = state, .kind = site->kind + i, .team = 0, .text = at, .address = address};
    if (site->caller && address)
        file->states[state + 1].address += site->caller - site->key;
    StateNote *note = &process->notes[state];
    note->key = site->key;
    note->name = site->kind == STATE_USER ? strdup(text) : NULL;
    note->is_repeat = site->kind == STATE_USER && enclosing_same_site(process, parent, site);
    file->n_states = state + 1 + parts;
    return state;
}

static StateId find_or_add(Process *process, StateId from, const CallSite *site, const char *text,
                           uint64_t address)
{
    bool is_found;
    uint64_t edge = state_edge(from, site);
    Slot *slot = state_slot(process, edge, site->key, &is_found);
    if (is_found)
        return slot->state;

    /* The children of a recursive region become its siblings. The same regions are open either way,
     * and the depth of the tree stays bounded. */
    const ProbeState *states = process->file->states;
    StateId parent = process->notes[from].is_repeat ? states[from].parent : from;
    if (site->kind == STATE_TASK)
        parent = task_parent(states, parent);

    StateId state = 0;
    if (site->kind == STATE_PARALLEL && site->team == 1)
        state = enclosing_same_site(process, from, site);
    if (!state)
        state = parent == from ? append(process, parent, site, text, address)
                               : find_or_add(process, parent, site, text, address);

    slot = state_slot(process, edge, site->key, &is_found);
    if (process->slots_used < PROCESS_SLOTS * 3 / 4) {
        process->slots_used++;
        slot->key = site->key;
        slot->state = state;
        atomic_store_explicit(&slot->edge, edge, memory_order_release);
    }
    return state;
}

StateId state_add(Process *process, StateId parent, const CallSite *site)
{
    if (process->is_inherited)
        return 0;
    int saved_errno = errno;
    uint64_t address = 0;
    char *text = describe(site, &address);
    pthread_mutex_lock(&process->lock);
    StateId state = text ? find_or_add(process, parent, site, text, address) : 0;
    pthread_mutex_unlock(&process->lock);
    if (!state)
        process_saw(process, PROBE_SAW_OVERFLOW);
    free(text);
    errno = saved_errno;
    return state;
}
