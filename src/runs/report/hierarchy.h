/* A run's power series by cluster, rack, server, package and core. */
#pragma once

#include "runs/report/traces.h"

typedef enum {
    LEVEL_CLUSTER,
    LEVEL_RACK,
    LEVEL_SERVER,
    LEVEL_PACKAGE,
    LEVEL_CORE,
    N_LEVELS,
} Level;

extern const char *const LEVEL_NAMES[N_LEVELS];

/* One component of one item, such as the memory of "n1/package0". Its strings last for good. */
typedef struct {
    Level level;
    const char *name;
    Component component;
    const char *part; /* below a server: that of its channels */
    Basis basis;
    double energy_j, job_energy_j;
} PowerSeries;

/* The series that come from the same traces: the cluster's, a rack's, or those within a server. */
typedef struct {
    const char *name;
    GArray *parts; /* of size_t: the run's parts */
    GArray *series_list;
    double time_s;
} SeriesGroup;

typedef struct {
    char *level, *item, *topology; /* the user's text, or NULL */
    gboolean is_recursive;
} Selection;

/* An array of SeriesGroup. A level that was not measured is an error. */
GPtrArray *hierarchy_select(const StoredRun *run, const Selection *selection, GError **error);

/* Whether a channel adds to a series that has a `part`. */
gboolean series_has_channel(const PowerSeries *series, const GArray *channels, guint index);
