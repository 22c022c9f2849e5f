/* Share a loop among CPUs and accelerators, for the least time or energy.
 *
 *     JouleryLoop *loop = joulery_loop_new(JOULERY_ADAPTIVE, JOULERY_MIN_TIME);
 *     joulery_loop_add_team(loop, "cpu", 8, run_on_cpu, data);
 *     joulery_loop_add_device(loop, "gpu0", run_on_gpu, data);
 *     if (joulery_loop_run(loop, iterations) != 0)
 *         errx(1, "%s", joulery_loop_error(loop));
 *     joulery_loop_free(loop);
 *
 * Iterations must not depend on each other. Calls return 0 or an <errno.h> code. They keep errno,
 * and never print or exit. One thread uses a loop at a time. loop_openmp.h and loop_cuda.h add
 * accelerators, and docs/loop.md is the manual.
 */
#ifndef JOULERY_LOOP_H
#define JOULERY_LOOP_H

#include <joulery.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct JouleryLoop JouleryLoop;

/* When the split is made. A pass is one run of the loop. */
typedef enum {
    JOULERY_STATIC,   /* from the ratios, always */
    JOULERY_ADAPTIVE, /* before each pass, from the passes before */
    JOULERY_SPLIT,    /* before each of a pass's divisions */
    JOULERY_QUICK,    /* after one division of the first pass, and then as adaptive */
} JoulerySchedule;

typedef enum {
    JOULERY_MIN_TIME,
    JOULERY_MIN_ENERGY,
    JOULERY_MIN_EDP,
} JouleryObjective;

/* NULL if memory is short or an argument is none of the above. Other calls refuse a NULL loop. */
JOULERY_API JouleryLoop *joulery_loop_new(JoulerySchedule schedule, JouleryObjective objective);
JOULERY_API void joulery_loop_free(JouleryLoop *loop);

/* Runs each iteration once, from 0 or from `begin`, and returns with host memory up to date. */
JOULERY_API int joulery_loop_run(JouleryLoop *loop, size_t iterations);
JOULERY_API int joulery_loop_run_range(JouleryLoop *loop, size_t begin, size_t end);

/* Why the last call that failed did so. */
JOULERY_API const char *joulery_loop_error(const JouleryLoop *loop);

/* Devices */

/* Runs iterations `begin` to `end - 1`, of which there is at least one, and returns 0. */
typedef int JouleryRange(size_t begin, size_t end, void *data);

/* What a JouleryRange returns if it has changed nothing, and another device should do the work. */
#define JOULERY_DECLINE (-0x4a4c)

/* A device that works in host memory, or moves its own data. It always has the same thread, which
 * for the first device is the caller's. */
JOULERY_API int joulery_loop_add_device(JouleryLoop *loop, const char *name, JouleryRange *run,
                                        void *data);

/* A device of several threads, which each get an equal part of its share. */
JOULERY_API int joulery_loop_add_team(JouleryLoop *loop, const char *name, unsigned threads,
                                      JouleryRange *run, void *data);

/* `rows` runs of `width` bytes, which start `pitch` bytes apart on both sides. */
typedef struct {
    void *to;
    const void *from;
    size_t width, rows, pitch;
    bool is_to_device;
} JouleryCopy;

/* How to use a kind of accelerator, whose devices have numbers. 0 is success. */
typedef struct {
    void *(*allocate)(int number, size_t size);
    void (*release)(int number, void *memory);
    int (*copy)(int number, const JouleryCopy *copy);
    /* The rest may be NULL. */
    int (*launch)(int number, JouleryRange *run, size_t begin, size_t end, void *data);
    /* Makes `memory` stand for `host` in the device's code, or with NULL no longer. */
    int (*bind)(int number, void *host, void *memory, size_t size);
    bool takes_turns; /* beside it, JOULERY_FOR must run one part at a time */
} JouleryAdapter;

/* A device with memory of its own. It must change nothing but the loop's arrays and reductions,
 * since its work is done again elsewhere if it fails. The adapter is copied. */
JOULERY_API int joulery_loop_add_accelerator(JouleryLoop *loop, const char *name,
                                             const JouleryAdapter *adapter, int number,
                                             JouleryRange *run, void *data);

/* Inside a JouleryRange: its accelerator's number, or -1 on the host. */
JOULERY_API int joulery_loop_device(void);

/* Scheduling */

typedef enum {
    JOULERY_HOST = 1,
    JOULERY_ACCELERATORS = 2,
    JOULERY_ALL = 3,
} JouleryDevices;

/* Which devices later passes may use. */
JOULERY_API int joulery_loop_set_devices(JouleryLoop *loop, JouleryDevices devices);

/* While false, passes are not shared: the first accelerator runs them, or else the first device. */
JOULERY_API int joulery_loop_set_condition(JouleryLoop *loop, bool is_shared);

/* A device's weight in the first split. By default it is 1 for each thread. */
JOULERY_API int joulery_loop_set_ratio(JouleryLoop *loop, const char *device, double weight);

/* For the split and quick schedules. The default is 10. */
JOULERY_API int joulery_loop_set_divisions(JouleryLoop *loop, unsigned divisions);

/* What a device adds while it works, and what the node draws with all of them idle. Under
 * `joulery run` the loop measures both instead. */
JOULERY_API int joulery_loop_set_power(JouleryLoop *loop, const char *device, double power_w);
JOULERY_API int joulery_loop_set_idle_power(JouleryLoop *loop, double power_w);

/* The most that the idle node and the devices at work may draw together. INFINITY lifts it. */
JOULERY_API int joulery_loop_set_budget(JouleryLoop *loop, double power_w);

/* Memory */

typedef enum {
    JOULERY_ROWS,
    JOULERY_COLUMNS,
    JOULERY_WHOLE, /* any iteration may read any of it */
} JouleryFollows;

enum {
    JOULERY_READ = 1,
    JOULERY_WRITE = 2, /* without JOULERY_READ, an iteration must write all of its part */
    JOULERY_KEEP = 4,  /* only this loop changes it, so a device's copy lasts between passes */
};

/* An array in C's order, and the part of it that an iteration uses. */
typedef struct {
    const void *host;
    size_t item_size, rows, columns; /* no columns means one */
    JouleryFollows follows;
    unsigned access;
    size_t halo;          /* rows or columns that are read on each side too */
    size_t per_iteration; /* rows or columns; none means one */
} JouleryArray;

/* Declares an array, or declares it anew. If this or joulery_loop_reduce is refused, so is every
 * later pass, which might otherwise give a wrong answer. */
JOULERY_API int joulery_loop_associate(JouleryLoop *loop, const JouleryArray *array);

/* Exchanges the access and the halo of two arrays of one shape, as a time step does. */
JOULERY_API int joulery_loop_swap(JouleryLoop *loop, const void *one, const void *other);

/* Says that something other than this loop has changed a kept array. */
JOULERY_API int joulery_loop_changed(JouleryLoop *loop, const void *host);

/* Withdraws an array or a reduction, and frees the devices' copies. */
JOULERY_API int joulery_loop_forget(JouleryLoop *loop, const void *host);

typedef enum {
    JOULERY_SUM,
    JOULERY_PRODUCT,
    JOULERY_MINIMUM,
    JOULERY_MAXIMUM,
} JouleryOperation;

typedef enum {
    JOULERY_DOUBLE,
    JOULERY_FLOAT,
    JOULERY_INT64,
    JOULERY_INT32,
} JouleryType;

/* Gives each thread and accelerator its own `count` values, which start neutral and are combined
 * with those at `host` by the end of each pass. */
JOULERY_API int joulery_loop_reduce(JouleryLoop *loop, void *host, size_t count, JouleryType type,
                                    JouleryOperation operation);

/* Inside a JouleryRange: where its copy of an array or a reduction is, indexed as on the host.
 * NULL on an accelerator for what was not declared. */
JOULERY_API void *joulery_loop_local(const void *host);

/* Results */

/* Names the loop in a run's report, whose rows are LOOP/DEVICE. The default is "loop". */
JOULERY_API int joulery_loop_set_name(JouleryLoop *loop, const char *name);

typedef struct {
    const char *name;
    size_t iterations;                                        /* in the last pass */
    double time_s;                                            /* the same, without one-off copies */
    uint64_t total_iterations, bytes_in, bytes_out, failures; /* in all passes */
    double launch_s, iteration_s;                             /* as learned; NaN before that */
    double power_w;                                           /* NaN if unknown */
    bool is_power_from_meter;
} JouleryShare;

/* What a device has done, by the order in which they were added. False past the last. */
JOULERY_API bool joulery_loop_share(const JouleryLoop *loop, size_t device, JouleryShare *share);

/* Structures that can grow
 *
 * A later release may add members to the end of JouleryAdapter, JouleryArray, JouleryCopy and
 * JouleryShare. So set members by name, and start the others at zero, as an initializer does. These
 * macros pass each structure's size to the library, which treats the members that an older program
 * lacks as zero. An older library refuses a newer program's adapter or array with ENOTSUP, and
 * zeroes the members of JouleryShare that it does not know. Bindings for other languages should
 * call the _sized functions.
 */

JOULERY_API int joulery_loop_add_accelerator_sized(JouleryLoop *loop, const char *name,
                                                   const JouleryAdapter *adapter, int number,
                                                   JouleryRange *run, void *data,
                                                   size_t adapter_size);
JOULERY_API int joulery_loop_associate_sized(JouleryLoop *loop, const JouleryArray *array,
                                             size_t array_size);
JOULERY_API bool joulery_loop_share_sized(const JouleryLoop *loop, size_t device,
                                          JouleryShare *share, size_t share_size);

#define joulery_loop_add_accelerator(...)                                                          \
    joulery_loop_add_accelerator_sized(__VA_ARGS__, sizeof(JouleryAdapter))
#define joulery_loop_associate(...) joulery_loop_associate_sized(__VA_ARGS__, sizeof(JouleryArray))
#define joulery_loop_share(...) joulery_loop_share_sized(__VA_ARGS__, sizeof(JouleryShare))

/* For JOULERY_FOR in loop_openmp.h, which runs a pass on OpenMP's threads. Not for direct use. */

/* This is returned by value, so it can never gain a member. */
typedef struct {
    int parts, threads;
    int status; /* of the pass, which ends when there are no parts */
} JouleryRound;

/* Starts a pass, given the macro's clauses as text. The next round comes once each part is done. */
JOULERY_API JouleryRound joulery_loop_first_round(JouleryLoop *loop, size_t begin, size_t end,
                                                  const char *sharing, const char *offload);
JOULERY_API JouleryRound joulery_loop_next_round(JouleryLoop *loop);

/* A part that cannot be entered is not to be run or left. */
JOULERY_API bool joulery_loop_enter(JouleryLoop *loop, int part, size_t *begin, size_t *end);
JOULERY_API void joulery_loop_leave(JouleryLoop *loop, int part);

#ifdef __cplusplus
}
#endif

#endif
