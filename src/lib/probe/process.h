/* This process's connection to the meter. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "lib/protocol/format.h"

enum {
    PROCESS_SLOTS = 4 * PROBE_MAX_STATES,
};

/* An edge of the tree of states. */
typedef struct {
    _Atomic uint64_t edge; /* parent, kind and team; 0 in a free slot */
    uint64_t key;
    uint16_t state;
} Slot;

/* The process's private data on a state. Unlike the file, it survives in a forked child. */
typedef struct {
    uint64_t key;
    char *name;
    bool is_repeat;                /* a user region inside itself */
    _Atomic uint64_t last_arrival; /* at the end of a parallel region */
} StateNote;

typedef struct {
    ProbeFile *file;
    MeterPage *meter;
    char path[PATH_MAX];
    _Atomic unsigned references;
    bool is_inherited; /* from before a fork: calls in progress may still use it, to no effect */
    _Atomic double energy_j;

    /* The main thread's current region. A top-level region of another thread is nested in it. A
     * region whose name other threads use too is a peer of theirs, and is never a host. */
    _Atomic uint16_t host;
    _Atomic bool is_shared_name[PROBE_MAX_STATES]; /* by a hash */

    pthread_mutex_t lock; /* for changing anything below */
    uint32_t text_used;
    unsigned slots_used;
    bool thread_busy[PROBE_MAX_THREADS];
    StateNote notes[PROBE_MAX_STATES];
    Slot slots[PROCESS_SLOTS];
} Process;

extern __attribute__((visibility("hidden"))) Process *_Atomic process_attached;
extern __attribute__((visibility("hidden"))) _Atomic bool process_unmetered;

/* Returns a reference to the connection, which is made on first use. NULL without a meter. */
Process *process_ref(void);
void process_unref(Process *process);

/* Detaches from the current meter, and attaches to the one in `folder` unless that is NULL. */
bool process_attach(const char *folder);

/* Tells the meter of PROBE_SAW_ events. */
void process_saw(Process *process, uint32_t events);

/* A thread's part of the file, or NULL if there is no room. Parts are reused. */
ProbeThread *process_claim_thread(Process *process);
void process_release_thread(Process *process, ProbeThread *thread);

/* As joulery_energy_j. */
double process_energy_j(Process *process);
