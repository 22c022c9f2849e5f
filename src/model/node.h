/* A machine's power from its load, for when no sensor can be read. */
#pragma once

#include <glib.h>

#define MODEL_LEVELS 11 /* idle, 10%, ... full load */

/* What a running system can see of itself. In a guest these describe the guest, not its host. */
typedef struct {
    char cpu_name[96];
    char vendor[32];
    int family;
    int model;
    int sockets;
    int cores;
    int cpus; /* online hardware threads */
    double mhz;
    double tdp_w; /* per socket */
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
} NodeModel;

NodeModel node_model_for(const MachineFacts *facts);

/* The power when a fraction `busy` of the hardware threads is running. */
double power_curve_at(const PowerCurve *curve, double busy);
