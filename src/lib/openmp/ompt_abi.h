/* The part of OpenMP 5's tool interface that the probe uses. The standard fixes these numbers, and
 * GCC ships no omp-tools.h. */
#pragma once

#include <stdint.h>

enum {
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_TASK_SCHEDULE = 6,
    OMPT_IMPLICIT_TASK = 7,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_MUTEX_ACQUIRE = 26,
    OMPT_MUTEX_ACQUIRED = 27,
};

enum {
    OMPT_SCOPE_BEGIN = 1,
    OMPT_PARALLEL_LEAGUE = 0x40000000,
    OMPT_TASK_IMPLICIT = 0x2,
    OMPT_TASK_EXPLICIT = 0x4,
    OMPT_TASK_TARGET = 0x8,
    OMPT_MUTEX_CRITICAL = 5, /* atomic and ordered follow; locks come before */
};

enum {
    OMPT_SYNC_BARRIER_IMPLICIT = 2, /* of any construct, before OpenMP 5.1 */
    OMPT_SYNC_TASKWAIT = 5,
    OMPT_SYNC_TASKGROUP = 6,
    OMPT_SYNC_BARRIER_IMPLICIT_PARALLEL = 9,
    OMPT_SYNC_BARRIER_TEAMS = 10,
};

typedef union {
    uint64_t value;
    void *ptr;
} OmptData;

typedef void OmptFunction(void);
typedef OmptFunction *OmptLookup(const char *name);
typedef int OmptSetCallback(int event, OmptFunction *callback);

typedef struct {
    int (*initialize)(OmptLookup *lookup, int initial_device, OmptData *tool);
    void (*finalize)(OmptData *tool);
    OmptData tool;
} OmptTool;
