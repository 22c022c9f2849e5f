/* Share a loop among CPUs and accelerators, for the least time or energy.
 *
 *     JouleryLoop *loop = joulery_loop_new(JOULERY_ADAPTIVE, JOULERY_MIN_TIME);
 *     joulery_loop_add_team(loop, "cpu", 8, run_on_cpu, data);
 *     joulery_loop_add_device(loop, "gpu0", run_on_gpu, data);
 *     if (joulery_loop_run(loop, iterations) != 0)
 *         errx(1, "%s", joulery_loop_error(loop));
 *     joulery_loop_free(loop);
 *
 * Iterations must not depend on each other. Calls return 0 or an <errno.h> code. They preserve
 * errno, and never print or exit. Only one thread may use a loop at a time. loop_openmp.h and
 * loop_cuda.h add accelerators, and docs/loop.md is the manual.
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

/* When the iterations are split among the devices. A pass is one run of the loop. */
typedef enum {
    JOULERY_STATIC,   /* always by the ratios; see joulery_loop_set_ratio */
    JOULERY_ADAPTIVE, /* before each pass, from the times of earlier passes */
    JOULERY_SPLIT,    /* before each division; see joulery_loop_set_divisions */
    JOULERY_QUICK,    /* after one division of the first pass, and then as adaptive */
} JoulerySchedule;

typedef enum {
    JOULERY_MIN_TIME,
    JOULERY_MIN_ENERGY,
    JOULERY_MIN_EDP,
} JouleryObjective;

/* Returns NULL if memory is short or an argument is invalid. Other calls refuse a NULL loop. */
JOULERY_API JouleryLoop *joulery_loop_new(JoulerySchedule schedule, JouleryObjective objective);
JOULERY_API void joulery_loop_free(JouleryLoop *loop);

/* Runs each iteration once, from 0 or from `begin`, and returns with host memory up to date. */
JOULERY_API int joulery_loop_run(JouleryLoop *loop, size_t iterations);
JOULERY_API int joulery_loop_run_range(JouleryLoop *loop, size_t begin, size_t end);

/* A message that says why the last failed call failed. */
JOULERY_API const char *joulery_loop_error(const JouleryLoop *loop);

/* Devices */

/* A device's function. It runs iterations `begin` to `end - 1`, which are never empty, and returns
 * 0 on success. */
typedef int JouleryRange(size_t begin, size_t end, void *data);

/* What a JouleryRange returns if it has changed nothing, and another device should do the work. */
#define JOULERY_DECLINE (-0x4a4c)

/* Adds a device that works in host memory, or moves its own data. `run` is always called on the
 * same thread; for the first device, that is the thread that runs the loop. */
JOULERY_API int joulery_loop_add_device(JouleryLoop *loop, const char *name, JouleryRange *run,
                                        void *data);

/* Adds a device of several threads. Each thread gets an equal part of the device's share. */
JOULERY_API int joulery_loop_add_team(JouleryLoop *loop, const char *name, unsigned threads,
                                      JouleryRange *run, void *data);

/* A copy of `rows` rows of `width` bytes. In both buffers, rows start `pitch` bytes apart. */
typedef struct {
    void *to;
    const void *from;
    size_t width, rows, pitch;
    bool is_to_device;
} JouleryCopy;

/* The functions through which the loop uses one kind of accelerator. `number` says which device.
 * Those that return an int return 0 on success. */
typedef struct {
    void *(*allocate)(int number, size_t size);
    void (*release)(int number, void *memory);
    int (*copy)(int number, const JouleryCopy *copy);
    /* The rest may be NULL. */
    int (*launch)(int number, JouleryRange *run, size_t begin, size_t end, void *data);
    /* Maps `host` to `memory` for the device's code, or unmaps it if `memory` is NULL. */
    int (*bind)(int number, void *host, void *memory, size_t size);
    bool takes_turns; /* JOULERY_FOR must not run other devices while this one works */
} JouleryAdapter;

/* Adds a device with its own memory. If it fails, another device repeats its work, so `run` must
 * change nothing but the loop's arrays and reductions. The adapter is copied. */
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

/* Like OpenMP's `if` clause. While it is false, one device runs each whole pass: the first
 * accelerator, or the first device if there is no accelerator. */
JOULERY_API int joulery_loop_set_condition(JouleryLoop *loop, bool is_shared);

/* A device's weight in the first split. By default it is 1 for each thread. */
JOULERY_API int joulery_loop_set_ratio(JouleryLoop *loop, const char *device, double weight);

/* Into how many parts the split and quick schedules divide a pass. The default is 10. */
JOULERY_API int joulery_loop_set_divisions(JouleryLoop *loop, unsigned divisions);

/* The power that a device adds while it works, and the node's power with every device idle. Under
 * `joulery run` the loop measures both instead. */
JOULERY_API int joulery_loop_set_power(JouleryLoop *loop, const char *device, double power_w);
JOULERY_API int joulery_loop_set_idle_power(JouleryLoop *loop, double power_w);

/* Limits the sum of the idle power and the working devices' power. INFINITY means no limit. */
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

/* An array in row-major order, and the part of it that an iteration uses. */
typedef struct {
    const void *host;
    size_t item_size, rows, columns; /* 0 columns means 1 */
    JouleryFollows follows;
    unsigned access;
    size_t halo;          /* further rows or columns that are read on each side */
    size_t per_iteration; /* rows or columns for each iteration; 0 means 1 */
} JouleryArray;

/* Declares an array, or replaces its declaration. If this call or joulery_loop_reduce fails, every
 * later pass fails too, because it might give a wrong answer. */
JOULERY_API int joulery_loop_associate(JouleryLoop *loop, const JouleryArray *array);

/* Exchanges the access and the halo of two arrays of one shape, as a time step does. */
JOULERY_API int joulery_loop_swap(JouleryLoop *loop, const void *one, const void *other);

/* Tells the loop that other code has changed an array that has JOULERY_KEEP. */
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

/* Declares a reduction. Each thread and accelerator gets its own `count` values, which start at the
 * operation's identity. By the end of each pass they are combined with those at `host`. */
JOULERY_API int joulery_loop_reduce(JouleryLoop *loop, void *host, size_t count, JouleryType type,
                                    JouleryOperation operation);

/* Inside a JouleryRange: the address of this device's copy of an array or a reduction, with the
 * same indices as on the host. On an accelerator, it is NULL for undeclared memory. */
JOULERY_API void *joulery_loop_local(const void *host);

/* Results */

/* Names the loop in a run's report, whose rows are LOOP/DEVICE. The default is "loop". */
JOULERY_API int joulery_loop_set_name(JouleryLoop *loop, const char *name);

typedef struct {
    const char *name;
    size_t iterations;                                        /* in the last pass */
    double time_s;                                            /* the same, without one-off copies */
    uint64_t total_iterations, bytes_in, bytes_out, failures; /* in all passes */
    double launch_s, iteration_s;                             /* learned costs; NaN at first */
    double power_w;                                           /* NaN if unknown */
    bool is_power_from_meter;
} JouleryShare;

/* Gets a device's figures. Devices are numbered from 0, in the order in which they were added.
 * Returns false if there is no such device. */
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

/* If joulery_loop_enter returns false, skip the part and do not call joulery_loop_leave. */
JOULERY_API bool joulery_loop_enter(JouleryLoop *loop, int part, size_t *begin, size_t *end);
JOULERY_API void joulery_loop_leave(JouleryLoop *loop, int part);

#ifdef __cplusplus
}
#endif

#endif
