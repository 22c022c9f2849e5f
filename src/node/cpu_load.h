/* Which CPU is the busiest, from /proc/stat. */
#pragma once

#include "meter/sensors/sysroot.h"

/* Each CPU's busy and total time, at the last look. It starts as zeros. */
typedef struct {
    GArray *ticks;
} CpuLoad;

void cpu_load_clear(CpuLoad *load);

typedef struct {
    int cpu;     /* -1 if it is not known, */
    double busy; /* and then 1 */
} BusiestCpu;

/* Since the last call. `is_wanted`, unless it is NULL, chooses the CPUs to compare. */
BusiestCpu cpu_load_busiest(CpuLoad *load, Sysroot *root,
                            gboolean (*is_wanted)(int cpu, gconstpointer data), gconstpointer data);
