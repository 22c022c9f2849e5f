/* Tell joulery what a program is doing, and ask what it has used.
 *
 *     joulery_region_begin("solve");
 *     ...
 *     joulery_region_end("solve");
 *     joulery_work(1);
 *
 * Build with `pkg-config --cflags --libs joulery`, and start the program with `joulery run`.
 * Without a meter, the calls return at once. They may be made from any thread and on both sides of
 * a fork, but not from a signal handler. They keep errno, and never print or exit.
 */
#ifndef JOULERY_H
#define JOULERY_H

#if defined(__GNUC__)
#define JOULERY_API __attribute__((visibility("default")))
#else
#define JOULERY_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a region on this thread, inside those that are open on it. The name is copied. */
JOULERY_API void joulery_region_begin(const char *name);

/* Closes this thread's innermost open region of that name. */
JOULERY_API void joulery_region_end(const char *name);

/* Reports finished work in a unit of your choice: time steps, batches, cells. */
JOULERY_API void joulery_work(double units);

/* The joules that the job has used on this node so far, or NaN without a meter. It is the last
 * sample carried forward at the last power, and never falls. */
JOULERY_API double joulery_energy_j(void);

/* For a job submitted with --energy-malleable: whether the cluster wants it at another size. It
 * should then write a checkpoint and exit with JOULERY_EXIT_RESIZE, on which its script requeues
 * it. Ask on one rank, and tell the others. It costs one system call, and needs no meter. */
#define JOULERY_EXIT_RESIZE 75
JOULERY_API int joulery_resize_wanted(void);

/* For a program that starts a meter itself: reports from now on to the one whose JOULERY_PROBES is
 * `folder`, or to none for NULL. Open regions are closed. Returns 0, or -1 if no meter is there. */
JOULERY_API int joulery_attach(const char *folder);

#ifdef __cplusplus
}
#endif

#endif
