/* What to measure, and how. */
#pragma once

#include "base/json.h"
#include "plan/tags/job_settings.h"

#define JOB_MAX_RATE_HZ 1000

/* A command is ended once it has taken `time_s`, or after `grace_s` once it has used more than
 * either of the others. INFINITY is no limit. */
typedef struct {
    double time_s;
    double grace_s, energy_j, edp_j_s;
} JobLimits;

typedef struct {
    char **command;
    const char *store;    /* from store_locate; NULL keeps nothing */
    const char *sysroot;  /* for sysroot_new */
    double rate_hz;       /* 0: the default, which backs off as the job ages */
    json_t *labels;       /* members for the record, such as "tag"; may be NULL */
    gboolean openmp, mpi; /* load these probes into the command */
    GRegex *work_pattern; /* from work_counter_pattern; may be NULL */
    JobSettings job_settings;
    const char *counters; /* for counter_terms; may be NULL */
    gboolean per_core;
    gboolean this_node;      /* leave the rest of a Slurm allocation alone */
    const JobLimits *limits; /* may be NULL; with them, the command leaves no process behind */
} JobOptions;

/* Leaves the rate alone if there is no text. */
gboolean job_parse_rate(const char *text, double *rate_hz, GError **error);
