/* How the runs that are being measured on a node announce themselves to each other.
 *
 * Each run holds a read lock on the directory /proc, whose offset and length describe the run. That
 * needs no file, daemon or privilege, and the kernel drops the lock when the run is killed. A
 * container with a /proc of its own sees only the runs inside it.
 */
#pragma once

#include "meter/sensors/sysroot.h"

typedef struct {
    pid_t pid;           /* of the process whose descendants are measured */
    pid_t parent;        /* that of the run which encloses this one, or 0 */
    unsigned allocation; /* a hash of its name, or 0 if there is none */
    double cpus;         /* in that allocation */
    unsigned gpus;       /* a bit for each GPU that the run is charged for */
    unsigned job; /* a hash of the scheduler's job id if it is that job's outermost run, else 0 */
} RunLock;

/* The hashes for those members, which are never 0. */
unsigned run_lock_allocation_hash(const char *name);
unsigned run_lock_job_hash(const char *job_id);

/* The descriptor for the calls below, or -1, with which they do nothing. */
int run_locks_open(Sysroot *root);

/* Replaces the descriptor's lock. NULL only removes it. */
void run_locks_set(int fd, const RunLock *run);

/* Fills an array of RunLock with everyone else's, in the order of their pids. */
void run_locks_list(int fd, GArray *runs);
