/* A job log: the Standard Workload Format, or what `sacct` prints. */
#pragma once

#include "base/table/table.h"

#define LOG_JOB_LIMIT 50000000
#define LOG_UNIX_TIMES_FROM_S 5e8 /* no log lasts sixteen years */

typedef struct {
    const char *id;
    const char *app; /* the name that its profile would have, or NULL */
    double submit_s;
    double run_s;      /* at most the estimate */
    double estimate_s; /* the runtime, where the log has none */
    int nodes;
} LoggedJob;

typedef struct {
    GArray *jobs;   /* of LoggedJob, by submit time and then id */
    int n_unusable; /* records without a submit time, a runtime or a size */
    int nodes;      /* of the machine, from the header or else the largest job; see is_size_known */
    gboolean is_size_known;
    double origin_s; /* the Unix time of the log's time 0, or NAN */
    char *zone;      /* that the log names, or NULL */
    GStringChunk *texts;
} JobLog;

JobLog *job_log_read(const char *path, TableOptions options, GError **error);
void job_log_free(JobLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobLog, job_log_free)

/* For the readers. A figure that is absent is NAN or not above zero; a submit time may be zero.
 * Returns what is wrong with the job, or NULL. */
const char *job_log_add(JobLog *log, LoggedJob job, double nodes);
gboolean swf_read(JobLog *log, Lines *lines, GError **error);
gboolean sacct_read(JobLog *log, Lines *lines, TableOptions options,
                    GError **error); /* frees them */
