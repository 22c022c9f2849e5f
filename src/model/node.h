/* A machine's power from its load, for when no sensor can be read. */
#pragma once

#include "model/wall.h"

/* What a running system can see of itself. In a guest these describe the guest, not its host. */
typedef struct {
    char cpu_name[96];
    char vendor[32];
    int family;
    int model;
    int sockets;
    int cores;
    int cpus;      /* online hardware threads */
    int host_cpus; /* more than cpus in a container that is shown only some of them */
    double mhz;    /* the base clock */
    double tdp_w;  /* per socket */
    double ram_gb;
    gboolean is_guest;
    gboolean is_server; /* not a desktop or a laptop */
    gboolean is_laptop;
} MachineFacts;

typedef struct {
    double power_w[MODEL_LEVELS];
    double low; /* the truth lies between low and high times the power, nine times in ten */
    double high;
} PowerCurve;

/* Three parts that add up to the machine's power at the wall, without GPUs. For a guest, that is
 * its share of its host's. */
typedef struct {
    PowerCurve cpu;
    PowerCurve dram;
    PowerCurve rest;
    PowerCurve wall;       /* their sum, which is known better than they are */
    gboolean outside_data; /* the ranges rest on assumptions, not on measured machines */
} NodeModel;

/* The kind of machine, from its processor and from `is_server` and `is_laptop`. */
CpuMarket node_market(const MachineFacts *facts);

NodeModel node_model_for(const MachineFacts *facts);

/* The power when a fraction `busy` of the hardware threads is running. */
double power_curve_at(const PowerCurve *curve, double busy);
