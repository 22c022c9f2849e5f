#include "plan/sim/log.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

#define LONGEST_S 1e10

void job_log_free(JobLog *log)
{
    g_array_unref(log->jobs);
    g_string_chunk_free(log->texts);
    g_free(log);
}

const char *job_log_add(JobLog *log, LoggedJob job, double nodes)
{
    if (!(job.submit_s >= 0 && job.run_s > 0 && nodes >= 1)) {
        log->n_unusable++;
        return NULL;
    }
    if (nodes > 1e9 || job.submit_s > LONGEST_S || job.run_s > LONGEST_S)
        return "has a size or a time that is too large to be true";
    if (log->jobs->len >= LOG_JOB_LIMIT)
        return "is past the limit of " G_STRINGIFY(LOG_JOB_LIMIT) " jobs";
    job.nodes = (int)nodes;
    job.estimate_s = job.estimate_s > 0 ? MIN(job.estimate_s, LONGEST_S) : job.run_s;
    job.run_s = MIN(job.run_s, job.estimate_s);
    job.id = g_string_chunk_insert(log->texts, job.id);
    job.app = job.app && *job.app ? g_string_chunk_insert_const(log->texts, job.app) : NULL;
    g_array_append_val(log->jobs, job);
    return NULL;
}

static int by_submission(const void *a, const void *b)
{
    const LoggedJob *x = a, *y = b;
    return x->submit_s != y->submit_s ? (x->submit_s > y->submit_s ? 1 : -1)
                                      : strverscmp(x->id, y->id);
}

static void finish(JobLog *log)
{
    const LoggedJob *jobs = (LoggedJob *)log->jobs->data;
    gboolean is_sorted = TRUE;
    log->is_size_known = log->nodes > 0;
    for (guint i = 0; i < log->jobs->len; i++) {
        is_sorted = is_sorted && (i == 0 || by_submission(&jobs[i - 1], &jobs[i]) <= 0);
        if (!log->is_size_known)
            log->nodes = MAX(log->nodes, jobs[i].nodes);
    }
    if (!is_sorted)
        g_array_sort(log->jobs, by_submission);
    if (jobs[0].submit_s > LOG_UNIX_TIMES_FROM_S)
        log->origin_s = 0;
}

/* A header that names the submit time tells a table from SWF, whose own is in comments. */
static gboolean is_table(const Lines *lines)
{
    return g_regex_match_simple("^(?![ \\t]*[;#]).*\\b(submit|jobid|jobidraw)\\b",
                                lines_ahead(lines, &(gboolean){0}),
                                G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

JobLog *job_log_read(const char *path, TableOptions options, GError **error)
{
    g_autoptr(Lines) lines = lines_open(path, error);
    if (!lines)
        return NULL;
    g_autofree char *name = g_strdup(lines_name(lines));
    g_autoptr(JobLog) log = g_new(JobLog, 1);
    *log = (JobLog){.jobs = g_array_new(FALSE, FALSE, sizeof(LoggedJob)),
                    .origin_s = NAN,
                    .texts = g_string_chunk_new(1 << 16)};
    if (is_table(lines) ? !sacct_read(log, g_steal_pointer(&lines), options, error)
                        : !swf_read(log, lines, error))
        return NULL;
    if (log->jobs->len == 0) {
        error_input(error, "%s has no job with a submit time, a runtime and a size", name);
        return NULL;
    }
    finish(log);
    return g_steal_pointer(&log);
}
