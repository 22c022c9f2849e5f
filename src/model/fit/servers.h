/* Fits the model of model/server.h to measured servers. */
#pragma once

#include "model/server.h"

typedef struct {
    MachineSpec spec;
    int cpu_model; /* numbered from 0; machines that share one are held out together */
    double power_w[MODEL_LEVELS];
} MeasuredServer;

/* `servers` is an array of MeasuredServer. */
ServerModel servers_fit(const GArray *servers);

/* Divides the CPU models into folds, and returns the servers inside or outside one fold. */
GArray *servers_fold(const GArray *servers, int fold, int folds, gboolean inside);
