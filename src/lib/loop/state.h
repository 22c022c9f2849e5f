/* The internal state of a loop. A pass is one run of the loop, and has one or more rounds. In a
 * round each device gets a share of the iterations, and each of its workers a part of the share. */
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
    PART_INCOMPLETE,
} PartOutcome;

typedef struct Device Device;

/* One thread of a team, or the only thread of any other device. */
typedef struct LoopWorker {
    _Alignas(CACHE_LINE) PoolThread pool_thread;
    Span part;

    JouleryLoop *loop;
    Device *device;
    struct LoopWorker *outer; /* what its thread was doing before, when loops nest */
    unsigned number;          /* among all of the loop's workers */

    PartOutcome outcome;
    const char *failure; /* what it was doing when it failed, for the message */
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

/* An accelerator's copy of an array. The spans are rows or columns, as the array's `follows`
 * says. */
typedef struct {
    char *memory;
    bool is_bound;
    Spans valid;     /* equal to the host's */
    Spans ever_sent; /* sending these again counts as a recurring cost */
} Mirror;

/* An array or a reduction. */
typedef struct Array {
    struct Array *next;
    JouleryArray shape;
    size_t size;
    Mirror *mirrors[LOOP_MAX_DEVICES];

    const Arithmetic *arithmetic; /* of a reduction */
    JouleryOperation operation;
    char *partials; /* each worker's values, on cache lines of their own */
    unsigned n_partials;
} Array;

typedef struct {
    int status;
    DeviceSet allowed;
    Span pending[LOOP_MAX_WORKERS + 1]; /* a stack: the range, then the parts that failed */
    unsigned n_pending;

    Round round;
    LoopWorker *busy[LOOP_MAX_WORKERS];
    unsigned n_busy;
    bool is_metered; /* a meter is attached, and the objective or the budget needs power */
    bool is_survey;
    double start_j;
    int64_t start_ns;
} Pass;

struct JouleryLoop {
    char name[LOOP_MAX_NAME + 1];
    Device *devices[LOOP_MAX_DEVICES];
    unsigned n_devices, n_workers;
    DeviceSet all, accelerators;
    DeviceSet has_given_power; /* through joulery_loop_set_power */
    bool has_idle_power;
    JouleryDevices kinds;
    bool is_shared;
    Array *arrays;

    Scheduler scheduler;
    PowerEstimator estimator;
    _Atomic bool is_running;
    Pass pass;
    char error[400];
    char refusal[300]; /* why a declaration failed; no pass is safe after that */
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
