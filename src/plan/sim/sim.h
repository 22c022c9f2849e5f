/* Replays a job log against the planner, in virtual time. */
#pragma once

#include "model/tariff.h"
#include "plan/planner.h"
#include "plan/sim/log.h"
#include "plan/sleep.h"

typedef enum {
    RESIZE_NONE,
    RESIZE_MOLDABLE,  /* a job's size is chosen when it starts */
    RESIZE_MALLEABLE, /* and may change while it runs */
} ResizeMode;

typedef struct {
    Planner planner;
    ResizeMode resize;
    Site site; /* its budget is in the simulation's time */
    CapChoices caps;
    Policy frequency;
    double plan_every_s; /* the least time between two decisions */

    SleepPolicy sleep;
    double sleep_w, wake_s;

    double arrival_scale; /* the simulation's submit times are the log's, times this */
    guint32 seed;
    double restart_s;         /* that every resize costs */
    double least_size;        /* as a part of a job's request; 0 to draw it */
    const GHashTable *fitted; /* see profiles.h */

    double unix_s;        /* the Unix time of the simulation's time 0 */
    double utc_offset_s;  /* of the local clock */
    const Tariff *tariff; /* or NULL */
    gboolean keeps_history;
} Scenario;

/* A period that a job spent at one size and cap. */
typedef struct {
    guint job; /* its index in the log */
    int nodes;
    double start_s, end_s, cap_w;
} JobSegment;

typedef struct {
    double from_s, power_w;
} PowerStep;

typedef struct {
    double energy_j, peak_w; /* with each busy node at its cap */
    double drawn_j;          /* with each at what its job's model draws */
    Bill bill;
    gboolean is_billed; /* the tariff covered all of the time */
} Consumption;

typedef struct {
    int n_jobs, n_fitted, n_resizes, n_wakes;
    GArray *impossible;     /* the log's indices, as guint, of jobs that could never run */
    double first_s, last_s; /* the first arrival that could run, and the last end */
    double wait_s, response_s, slowdown; /* sums */
    double max_wait_s, max_response_s;
    double busy_node_s;
    Consumption used; /* from first_s to last_s */

    /* Only if the scenario keeps a history: */
    GArray *stretches; /* in order of their ends */
    GArray *power;     /* of PowerStep */
    GArray *waits_s;   /* a double for each job that ran */
} SimResult;

/* It reads the log and the scenario and nothing else, so many can run at once. It adds each job to
 * `n_done` atomically when that has run, or been given up. */
SimResult sim_run(const JobLog *log, const Scenario *scenario, gint *n_done);

void outcome_clear(SimResult *outcome);
