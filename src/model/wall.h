/* A machine's power at the wall, from its specifications, any of which may be unknown:
 *
 *     MachineSpec spec = {.cpu = cpu_identify("EPYC 7763"), .chips = 2, .ram_gb = 256};
 *     WallEstimate estimate = wall_estimate(&spec);
 */
#pragma once

#include "model/cpu.h"

#define MODEL_LEVELS 11 /* idle, 10%, ... full load */

/* What is unknown is 0. */
typedef struct {
    CpuIdentity cpu;
    double year;
    double chips;
    double cores; /* of the whole machine, as are threads and memory */
    double threads;
    double mhz;   /* the base clock */
    double tdp_w; /* of one chip */
    double ram_gb;
} MachineSpec;

/* Load is throughput, as a share of the machine's peak. */
typedef struct {
    double power_w[MODEL_LEVELS];
    /* The truth lies between power / spread and power * spread, nine times in ten. */
    double spread[MODEL_LEVELS];
    double tdp_w;          /* of all chips, as given or inferred */
    double ram_gb;         /* likewise */
    gboolean outside_data; /* the range rests on assumptions, not on measured machines */
} WallEstimate;

WallEstimate wall_estimate(const MachineSpec *spec);
