/* Finding the other runs that are being measured on this node, whoever's they are.
 *
 * Each run holds a read lock on one byte of the directory /proc, and the byte's offset describes
 * the run. That needs no file, daemon or privilege, and the kernel drops the lock when the run is
 * killed. A container with a /proc of its own sees only the runs inside it.
 */
#pragma once

#include "meter/sensors/sysroot.h"
#include "meter/share.h"

/* Set for a measured command, to the number of runs that enclose it. A run is a part of those that
 * enclose it, and so does not compete with them. */
#define DEPTH_VARIABLE "JOULERY_DEPTH"

typedef struct OtherRuns OtherRuns;

/* Announces the run of a process. Runs share an allocation if they give the same name for it. With
 * no allocation, `allocated_cpus` is 0. */
OtherRuns *other_runs_join(Sysroot *root, pid_t pid, const char *allocation, double allocated_cpus);
void other_runs_leave(OtherRuns *runs);

/* Looks for the others. It may be called at every sample, and limits its own cost. */
void other_runs_poll(OtherRuns *runs, int64_t now_ns);

/* The means since the previous call, or since joining. */
Neighbours other_runs_take_means(OtherRuns *runs, int64_t now_ns);
