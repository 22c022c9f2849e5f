/* Users' regions. */
#pragma once

#include "lib/probe/thread.h"

/* What libjoulery calls. A preloaded probe offers its own as `joulery_preloaded_v1`, so that one
 * tree holds the program's regions and the probe's, however libjoulery was linked. */
typedef struct {
    void (*begin)(const char *name, size_t length);
    void (*end)(const char *name, size_t length);
    void (*work)(double units);
    double (*energy_j)(void);
    bool (*attach)(const char *folder);
    void (*begin_peer)(const char *name, size_t length, uint64_t calls);
} RegionCalls;

void region_begin(const char *name, size_t length);
void region_end(const char *name, size_t length);
void region_work(double units);
double region_energy_j(void);

/* Opens a region that hosts no other thread's, and counts it as so many calls. */
void region_begin_peer(const char *name, size_t length, uint64_t calls);

#define REGION_CALLS                                                                               \
    {                                                                                              \
        region_begin, region_end, region_work, region_energy_j, process_attach, region_begin_peer  \
    }

/* Opens in a forked child the regions that were open in its parent. */
void region_inherit(Thread *thread, const Thread *parent);
