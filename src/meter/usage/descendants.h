/* What a process's descendants have used, whether they still run or not. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    double cpu_s;
    double io_bytes; /* to and from drives */
} ResourceUse;

typedef struct {
    char name[64];
    pid_t parent;
    int n_threads;
    double own_cpu_s, children_cpu_s;
    gboolean ignores_sigchld; /* so the kernel discards the CPU time of its children */
    double started_s;         /* since boot */
} ProcessStatus;

typedef void (*ProcessVisitor)(pid_t pid, const ProcessStatus *status, gpointer data);

/* Leaves out the root itself. It must be a subreaper, or orphans are missed. `visit` is called for
 * each living descendant, unless it is NULL. */
ResourceUse descendants_use(pid_t root, gboolean with_io, ProcessVisitor visit, gpointer data);

/* FALSE if the process is gone. */
gboolean process_status(pid_t pid, ProcessStatus *status);

/* Empty if the process is gone. */
GStrv process_arguments(pid_t pid);
