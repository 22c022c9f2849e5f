/* The power-aware strong scaling model (PASS) of Sarood, Langer, Gupta and Kale: an application's
 * time on any number of nodes, under any CPU cap.
 *
 *     time = time_s / speedup(nodes) * slowdown(the clock that the cap allows)
 */
#pragma once

#include <glib.h>

/* Downey's model. An infinite variance makes it Amdahl's, with a serial part of 1/parallelism. */
typedef struct {
    double parallelism; /* A; 0 where the scaling is not known */
    double variance;    /* sigma */
} Scaling;

enum {
    PASS_L1,
    PASS_L2,
    PASS_L3,
    PASS_MEMORY,
    PASS_N_LEVELS,
};

/* Time and one node's CPU power against the clock. A model that was fitted to caps alone has the
 * cap in place of the clock, and a linear_w of 1. */
typedef struct {
    double low_ghz;  /* the lowest clock; 0 where the response is not known */
    double knee_ghz; /* f_h: no faster above it */
    /* the fraction of the time at the knee that follows the clock: W_cpu / (f_h T_h) */
    double cpu_part;
    double cubic_w, linear_w;       /* the cores, per GHz cubed and per GHz */
    double access_w[PASS_N_LEVELS]; /* g_i L_i at the knee; accesses slow down with the program */
    double base_w;
} Response;

typedef struct {
    double time_s; /* on one node, at the knee */
    Scaling scaling;
    Response response;
} PassModel;

static inline gboolean scaling_is_known(const Scaling *scaling)
{
    return scaling->parallelism > 0;
}

static inline gboolean response_has_power(const Response *response)
{
    return response->low_ghz > 0 && response->cubic_w + response->linear_w > 0;
}

double scaling_speedup(const Scaling *scaling, double nodes);

/* The time at a clock over that at the knee. */
double response_slowdown(const Response *response, double ghz);

double response_power_w(const Response *response, double ghz);

/* The clock at which the CPU draws `power_w`. It may lie below the lowest clock or above the
 * knee. */
double response_clock_ghz(const Response *response, double power_w);

/* The speed under a cap, where 1 is full speed. Below the lowest clock's power, the CPU is assumed
 * to pause for part of the time. Without a power model, the speed is cap_w / uncapped_w. */
double response_speed(const Response *response, double cap_w, double uncapped_w);

/* The CPU's power under a cap. Without a model, it is the cap. */
double response_drawn_w(const Response *response, double cap_w);
