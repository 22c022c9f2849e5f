/* CPU time from the kernel's task-clock event, which also counts all future children.
 *
 * The kernel adds a process's CPU time to its parent's only if the parent waits for it. This counts
 * the children of a parent that ignores SIGCHLD too. It slows each fork and context switch a
 * little, so it is used only for such jobs.
 */
#pragma once

#include <glib.h>

typedef struct TaskClocks TaskClocks;

/* Counts every thread of some processes from now on. NULL if the kernel does not allow it. */
TaskClocks *task_clocks_open(GHashTable *pids);
void task_clocks_close(TaskClocks *clocks);

double task_clocks_cpu_s(const TaskClocks *clocks);
