/* The processor's event counters, for a process and all that it executes from now on. */
#pragma once

#include <sys/types.h>

#include "meter/sensors/sysroot.h"

typedef struct {
    uint32_t type;
    uint64_t config, config1, config2;
} PmuEvent;

/* From perf's name, a raw rNNNN, or, where libpfm4 is installed, this processor's own name. */
gboolean pmu_event_named(const char *name, PmuEvent *event);

/* Whether the kernel has a PMU for the cores. Most virtual machines have none. */
gboolean pmu_is_present(Sysroot *root);

/* One event. A hybrid processor counts it apart on each kind of core. */
typedef struct {
    int fds[2];
    gboolean is_user_only; /* the kernel's part may not be counted */
} PmuCounter;

/* `pid` is 0 for this process. Counting starts when it, or a later child, executes a program.
 * FALSE with errno set. */
gboolean pmu_open(Sysroot *root, const PmuEvent *event, pid_t pid, PmuCounter *counter);
void pmu_close(PmuCounter *counter);

/* The count, scaled up to the whole time, and the part of the time for which it really ran. FALSE
 * if it never has. */
gboolean pmu_read(const PmuCounter *counter, double *count, double *coverage);
