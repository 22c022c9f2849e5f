/* Tell joulery what a program is doing, and ask what it has used.
 *
 *     joulery_region_begin("solve");
 *     ...
 *     joulery_region_end("solve");
 *     joulery_work(1);
 *
 * Build with `pkg-config --cflags --libs joulery`, and start the program with `joulery run`.
 * When nothing measures the program, the calls return at once. They may be made from any thread and
 * on both sides of a fork, but not from a signal handler. They preserve errno, and never print or
 * exit. joulery.f90 and the Python module have the same calls.
 */
#ifndef JOULERY_H
#define JOULERY_H

#include <joulery/version.h>

#if defined(__GNUC__)
#define JOULERY_API __attribute__((visibility("default")))
#else
#define JOULERY_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the library that is loaded, in the form of JOULERY_VERSION_NUMBER. */
JOULERY_API int joulery_version(void);

/* Opens a region on this thread, nested in the thread's open regions. The name is copied. */
JOULERY_API void joulery_region_begin(const char *name);

/* Closes this thread's innermost open region of that name. */
JOULERY_API void joulery_region_end(const char *name);

/* Reports finished work in a unit of your choice: time steps, batches, cells. */
JOULERY_API void joulery_work(double units);

/* The joules that the job has used on this node so far, or NaN when nothing measures it. The last
 * sample is extrapolated at the last power, and the result never decreases. */
JOULERY_API double joulery_energy_j(void);

/* For a job submitted with --energy-malleable: whether the controller wants to restart it on
 * another number of nodes. If so, write a checkpoint and exit with JOULERY_EXIT_RESIZE, which tells
 * the batch script to requeue the job. Ask on one rank, and broadcast the answer. The call costs
 * one system call, and works without `joulery run`. */
#define JOULERY_EXIT_RESIZE 75
JOULERY_API int joulery_resize_wanted(void);

/* For a program that starts a meter itself: closes the open regions, and from now on reports to the
 * meter whose JOULERY_PROBES is `folder`. NULL stops reporting. Returns 0, or -1 if no meter is
 * there. */
JOULERY_API int joulery_attach(const char *folder);

#ifdef __cplusplus
}
#endif

#endif
