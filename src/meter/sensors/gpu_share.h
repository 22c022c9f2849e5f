/* A job's fraction of a GPU: what it was given, reduced if other jobs' processes run there. */
#pragma once

#include "meter/sensors/source.h"

typedef struct {
    char *uuid; /* "MIG-..." */
    unsigned instance;
    double fraction; /* of the board */
} GpuSlice;

typedef struct {
    int index; /* among the boards that this process can open */
    char *uuid;
    GArray *slices; /* GpuSlice; empty without MIG */
    GArray *pids;   /* of the processes that run on it */
    int n_boards;   /* that this process can open */
} GpuBoard;

/* `variable` is the one that lists a job's devices, such as CUDA_VISIBLE_DEVICES. */
double gpu_share(const GpuBoard *board, const char *variable, const MeasuredJob *measured_job);
