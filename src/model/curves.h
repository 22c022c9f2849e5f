/* How one application responds to a setting, as the projection's prior needs it. Private to model/.
 */
#pragma once

#include "model/projection.h"

#define N_FEATURES 5

typedef struct {
    double features[N_FEATURES];  /* at the reference setting; NAN where not known */
    double *log_time, *log_power; /* at each setting, less that at the reference */
    double weight;
} Curve;

/* The settings at which curves are evaluated, and the run that they are relative to. */
typedef struct {
    SettingKind kind;
    const GArray *settings;
    Observation reference; /* a run of the application that is being forecast */
} Frame;

/* One Observation for each setting, in rising order. `counts`, if not NULL, gets the runs of each.
 */
Sweep *sweep_merge_repeats(const Sweep *runs, GArray *counts);

void observation_features(const Observation *run, double features[N_FEATURES]);

/* An array of Curve: one for each sweep with two settings or more or, if those are too few to
 * learn from, a family that spans what physics allows. */
GArray *curves_new(const Frame *frame, const GPtrArray *sweeps);
