/* Users' regions. */
#pragma once

#include "lib/probe/thread.h"

/* The functions behind the public API. A preloaded probe exports its own table as
 * `joulery_preloaded_v1`, and libjoulery then uses that. So the program's regions and the probe's
 * share one tree, however libjoulery was linked. */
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

/* Opens a region in which other threads' regions are never nested, and counts `calls` calls. */
void region_begin_peer(const char *name, size_t length, uint64_t calls);

#define REGION_CALLS                                                                               \
    {                                                                                              \
        region_begin, region_end, region_work, region_energy_j, process_attach, region_begin_peer  \
    }

/* Opens in a forked child the regions that were open in its parent. */
void region_inherit(Thread *thread, const Thread *parent);
