/* What a loop is made of. A pass has rounds, in which each device gets a share, and each of its
 * workers a part of that. */
#pragma once

#include <errno.h>

#include "lib/loop/power_estimator.h"
#include "lib/loop/reduction.h"
#include "lib/loop/spans.h"
#include "lib/loop/thread_pool.h"

enum {
    LOOP_MAX_WORKERS = 1024,
    LOOP_MAX_NAME = 100,
};

typedef enum {
    PART_DONE,
    PART_UNTOUCHED, /* it failed, and left the host as it was */
    PART_SPOILED,
} PartOutcome;

typedef struct Device Device;

/* A thread of a team, or the one that drives another device. */
typedef struct LoopWorker {
    _Alignas(CACHE_LINE) PoolThread pool_thread;
    Span part;

    JouleryLoop *loop;
    Device *device;
    struct LoopWorker *outer; /* what its thread was doing before, when loops nest */
    unsigned number;          /* in the loop */

    PartOutcome outcome;
    const char *failure; /* what it was doing */
    int64_t finished_ns, one_off_ns;
    int status;
} LoopWorker;

struct Device {
    char name[LOOP_MAX_NAME + 1], region[2 * LOOP_MAX_NAME + 2];
    unsigned index;
    JouleryRange *run;
    void *data;
    JouleryAdapter adapter;
    int number; /* -1 on the host */
    JouleryShare share;
    unsigned n_workers;
    LoopWorker workers[];
};

/* An accelerator's copy of an array. Its spans count rows or columns, whichever follow. */
typedef struct {
    char *memory;
    bool is_bound;
    Spans fresh; /* are as on the host */
    Spans held;  /* have ever been, so that sending them again is a recurring cost */
} Mirror;

/* An array or a reduction. */
typedef struct Array {
    struct Array *next;
    JouleryArray shape;
    size_t size;
    Mirror *mirrors[LOOP_MAX_DEVICES];

    const Arithmetic *arithmetic; /* of a reduction */
    JouleryOperation operation;
    char *partials; /* for each worker, a whole number of cache lines apart */
    unsigned n_partials;
} Array;

typedef struct {
    int status;
    DeviceSet allowed;
    Span pending[LOOP_MAX_WORKERS + 1]; /* the range, and on top of it what workers handed on */
    unsigned n_pending;

    Round round;
    LoopWorker *busy[LOOP_MAX_WORKERS];
    unsigned n_busy;
    bool is_metered; /* and power matters */
    bool is_survey;
    double start_j;
    int64_t start_ns;
} Pass;

struct JouleryLoop {
    char name[LOOP_MAX_NAME + 1];
    Device *devices[LOOP_MAX_DEVICES];
    unsigned n_devices, n_workers;
    DeviceSet all, accelerators;
    DeviceSet rated; /* the caller gave their power */
    bool has_idle_power;
    JouleryDevices kinds;
    bool is_shared;
    Array *arrays;

    Scheduler scheduler;
    PowerEstimator estimator;
    _Atomic bool is_running;
    Pass pass;
    char error[400];
    char refusal[300]; /* of a declaration, after which no pass is safe */
};

/* Sets the loop's error message, and returns `code`. */
int loop_fail(JouleryLoop *loop, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails as loop_fail does, and makes every later pass fail too. */
int loop_refuse_array(JouleryLoop *loop, int code, const void *host, const char *reason);

/* The work of the public calls in abi.c, on structures of the library's own size. */
int loop_add_accelerator(JouleryLoop *loop, const char *name, const JouleryAdapter *adapter,
                         int number, JouleryRange *run, void *data);
int loop_associate(JouleryLoop *loop, const JouleryArray *array);
JouleryShare loop_device_share(const JouleryLoop *loop, size_t device);

/* 0 if there is a loop, and it may be changed now. */
static inline int loop_check(const JouleryLoop *loop)
{
    return !loop ? EINVAL : loop->is_running ? EBUSY : 0;
}

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back when the block ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno
