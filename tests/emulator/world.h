/* What is true: the time, how busy the CPUs are, and the power that each load draws.
 *
 * Nothing runs in the background. Each request first brings the world up to the present, so a
 * figure is exact however late it is asked for.
 */
#pragma once

#include "description.h"

/* A part that draws power. Loads never overlap. */
typedef struct {
    const char *name;
    const char *component;
    double power_w;  /* with idle CPUs */
    double active_w; /* added by fully busy CPUs */

    double clock;       /* as a part of the highest; its knobs set this and the cap */
    double cap_w;       /* 0 for none. Above it, the clock falls until the power fits */
    double sensitivity; /* the part of its work whose speed follows the clock */
    double work_s;      /* what is left of a `work` command, at full speed. It is then fully busy */

    GArray *script; /* steps that set power_w in turn, for ever; may be empty */
    guint next_step;
    double next_step_s;
    int journal; /* a file in which a program says what it draws, or -1 */
    gint64 journal_offset;
    GArray *history;
    double first_read_j, last_read_j; /* its energy at the first and last read of any sensor */
} Load;

typedef struct {
    double start_s; /* on CLOCK_MONOTONIC */
    double now_s;   /* since the start */
    double busy_s;  /* the integral of the fraction of the CPUs that is in use */
    double use;     /* that fraction, unless it follows real CPUs */
    double scale;   /* multiplies every load's power */
    GPtrArray *loads;
} World;

extern World world;

void world_start(void);
void world_advance(void);

/* Call after changing `use`, `scale` or a load's power. */
void world_changed(void);

/* With `follow = process`: the CPUs are as busy as this process from now on. */
void world_follow(double pid);

void use_build(const Section *section);
void load_build(const Section *section);

/* NULL if there is none. */
Load *load_named(const char *name);

/* At any time up to now. Before the start, a load drew what it drew at the start. */
double load_energy_j(const Load *load, double time_s);
double load_power_w(const Load *load, double time_s);

/* Uses this much energy in an instant. */
void load_spend(Load *load, double energy_j);
