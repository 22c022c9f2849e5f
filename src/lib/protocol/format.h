/* The files through which a job's processes and its meter talk.
 *
 * The meter makes a private folder and names it in $JOULERY_PROBES. In it are
 *
 *     meter        a MeterPage, by which processes announce themselves and learn the energy used
 *     proc-XXXXXX  a ProbeFile for each process, locked with flock for as long as it is mapped
 *     marks        a ProbeMark for each call of `joulery mark`
 *
 * A process keeps a tree of the states that it has seen, and each thread has a cell for each state.
 * A cell's time is one atomic word that is always valid, so readers need no lock, and a process
 * that dies loses nothing. Programs may be linked statically, so any change to these layouts needs
 * a new PROBE_VERSION, and the meter must still read the old one.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define PROBE_VARIABLE "JOULERY_PROBES"
#define PROBE_METER_FILE "meter"
#define PROBE_MARKS_FILE "marks"
#define PROBE_FILE_PREFIX "proc-"

enum {
    PROBE_VERSION = 1,
    PROBE_MAX_STATES = 4096,
    PROBE_MAX_THREADS = 1024,
    PROBE_MAX_NAME = 255,
    PROBE_TEXT_BYTES = 128 * 1024,
};

typedef enum {
    STATE_OUTSIDE, /* the root, whose time is not kept */
    STATE_USER,
    /* A parallel region is five consecutive states. STATE_PARALLEL holds the time from fork to
     * join, on the thread that forked. No thread enters STATE_END_BARRIER: its time is what the
     * other states leave of that. STATE_FORK has the address of the call, which names the region in
     * a stripped binary. */
    STATE_PARALLEL,
    STATE_FORK,
    STATE_WORK,
    STATE_JOIN,
    STATE_END_BARRIER,
    /* A task is two states in a row: before its first suspension, and after. */
    STATE_TASK,
    STATE_TASK_COMPLETE,
    STATE_TASK_CREATE,
    STATE_TASK_SUSPEND,
    STATE_BARRIER,
    STATE_LOCK,
    STATE_MPI_WAIT,
    STATE_MPI_CALL,
    STATE_KINDS,
} StateKind;

/* Events that a process reports to the meter, as bits. */
enum {
    PROBE_SAW_GOMP = 1 << 0,
    PROBE_SAW_OMPT = 1 << 1,
    PROBE_SAW_MPI = 1 << 2,
    PROBE_SAW_OVERFLOW = 1 << 3, /* more states, threads or depth than there is room for */
    PROBE_SAW_UNMATCHED_END = 1 << 4,
    PROBE_SAW_WRONG_LAUNCHER = 1 << 5,
    PROBE_SAW_NO_SPACE = 1 << 6,
    PROBE_SAW_OTHER_VERSION = 1 << 7,
};

typedef struct {
    uint16_t parent; /* always an earlier state */
    uint16_t kind;
    uint32_t team; /* the threads of a parallel region; 1 for a region that another thread hosts */
    uint32_t text; /* where its name, or the path of the binary that holds it, starts in `text` */
    uint64_t address; /* as that binary was linked; 0 for a state that has a name */
} ProbeState;

typedef struct {
    _Atomic uint64_t time; /* 2 * ticks spent. While open: 2 * (ticks spent - entry tick) + 1. */
    _Atomic uint64_t calls;
} ProbeCell;

typedef struct {
    ProbeCell cells[PROBE_MAX_STATES];
    _Alignas(64) _Atomic double work;
} ProbeThread;

typedef struct {
    _Atomic uint32_t version; /* set last */
    _Atomic int32_t rank;     /* -1 outside a parallel launch */
    _Atomic uint32_t n_states;
    _Atomic uint32_t n_threads;
    uint64_t start_tick;
    _Atomic uint64_t end_tick; /* 0 until a clean exit */
    ProbeState states[PROBE_MAX_STATES];
    char text[PROBE_TEXT_BYTES];
    ProbeThread threads[PROBE_MAX_THREADS]; /* a hole in the file, past n_threads */
} ProbeFile;

typedef struct {
    uint32_t version;
    _Atomic uint32_t arrivals; /* raised after a process adds its file */
    _Atomic uint32_t seen;     /* PROBE_SAW_ bits, of all processes */
    _Atomic uint32_t sequence; /* odd while the meter changes the rest */
    _Atomic int64_t time_ns;
    _Atomic double energy_j;
    _Atomic double power_w;
} MeterPage;

typedef struct {
    int64_t time_ns;
    int32_t rank;
    bool is_stage; /* it ends the rank's stage, and starts `name` unless that is empty */
    double work;
    char name[PROBE_MAX_NAME + 1];
} ProbeMark;

/* The cheapest clock that all of a node's processes share. The meter learns its rate. */
static inline uint64_t probe_tick(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t tick;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(tick));
    return tick;
#else
    return clock_now_ns();
#endif
}

/* The ticks spent in a cell up to `now`. */
static inline int64_t probe_cell_ticks(const ProbeCell *cell, uint64_t now)
{
    uint64_t time = atomic_load_explicit(&cell->time, memory_order_relaxed);
    return (int64_t)(time & 1 ? time - 1 + 2 * now : time) / 2;
}
