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
    const Gpu *listed; /* NULL where the driver's list cannot be seen, as under WSL */
    GArray *slices;    /* GpuSlice; empty without MIG */
    GArray *pids;      /* of the processes that run on it */
    int n_boards;      /* that this process can open */
} GpuBoard;

/* By the job's CUDA_VISIBLE_DEVICES. */
double gpu_share(const GpuBoard *board, const MeasuredJob *measured_job);

/* By the processes on it alone: 0 unless one is the job's. */
double gpu_share_by_use(const GpuBoard *board, const MeasuredJob *measured_job);
