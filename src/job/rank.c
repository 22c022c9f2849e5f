/* One rank's side of a shared meter. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/error.h"
#include "job/job.h"
#include "job/node_meter.h"
#include "job/observer.h"
#include "job/rank_socket.h"
#include "meter/usage/descendants.h"
#include "profile/work_counter.h"
#include "runs/store/coverage.h"
#include "runs/store/record.h"
#include "runs/store/summary.h"

#define JOIN_ATTEMPTS 50
#define JOIN_PATIENCE_S 60

/* How long the reporting rank waits for ranks that are still running, and for ranks that have not
 * been heard of. The run itself is whole once they end, however long that takes. */
#define RUNNING_PATIENCE_S 10
#define UNHEARD_PATIENCE_S 2

/* A meter may be just finishing when a late rank arrives, so the rank tries again. */
static RankSocket *join(const Launch *launch, const JobOptions *options, json_t **welcome)
{
    for (int attempt = 0; attempt < JOIN_ATTEMPTS; attempt++) {
        int listener = rank_socket_listen(launch);
        if (listener >= 0)
            node_meter_start(listener, launch, options);
        g_autoptr(RankSocket) link = rank_socket_connect(launch);
        if (!link && errno == EPERM)
            return NULL;
        if (link &&
            rank_socket_send(link, json_pack("{si so}", "rank", launch->rank, "environment",
                                             environment_select())) &&
            (*welcome = rank_socket_receive(link, JOIN_PATIENCE_S)))
            return g_steal_pointer(&link);
        g_usleep(attempt * G_TIME_SPAN_MILLISECOND);
    }
    return NULL;
}

static gboolean all_are_complete(const json_t *records)
{
    for (size_t i = 0; i < json_array_size(records); i++) {
        if (!figures_read(json_array_get(records, i)).is_complete)
            return FALSE;
    }
    return TRUE;
}

static json_t *await_other_nodes(const char *folder, gboolean is_patient)
{
    int64_t since_ns = clock_now_ns();
    for (gulong pause_us = 10 * G_TIME_SPAN_MILLISECOND;; pause_us += pause_us / 2) {
        g_autoptr(json_t) records = summary_load_records(folder, NULL);
        int patience_s = !all_are_complete(records)      ? RUNNING_PATIENCE_S
                         : coverage_lacks_ranks(records) ? UNHEARD_PATIENCE_S
                                                         : 0;
        if (!is_patient || clock_now_ns() - since_ns >= patience_s * NS_PER_S)
            return g_steal_pointer(&records);
        g_usleep(MIN(pause_us, G_TIME_SPAN_SECOND));
    }
}

/* The node of rank 0 prints the whole run's summary. A node that could not store its record
 * prints its own. */
static json_t *summarise(const json_t *report, gboolean is_patient)
{
    json_t *record = json_object_get(report, "record");
    const char *folder = json_get_string(report, "folder", NULL);
    if (!record || (folder && !record_lists_rank(record, 0)))
        return NULL;
    g_autoptr(json_t) records = folder ? await_other_nodes(folder, is_patient) : NULL;
    if (!records)
        records = json_pack("[O]", record);
    return summary_merge(records);
}

JobResult job_run_rank(const Launch *launch, const JobOptions *options, GError **error)
{
    g_autoptr(json_t) welcome = NULL;
    g_autoptr(RankSocket) link = join(launch, options, &welcome);
    if (!link) {
        error_failed(error, "cannot reach this node's meter for the launch %s", launch->key);
        return (JobResult){{EXIT_OWN_FAILURE}};
    }

    g_setenv(LAUNCH_VARIABLE, launch->key, TRUE);
    g_autoptr(Child) child = child_new();
    g_auto(GStrv) environment =
        observers_prepare(options, json_object_get(welcome, "handout"), error);
    g_autoptr(WorkCounter) work_counter =
        environment ? work_counter_start(options->work_pattern, environment) : NULL;
    gboolean has_started = environment && child_start(child, options->command, environment, error);
    while (has_started && !child_wait(child, INT64_MAX))
        continue;
    g_clear_pointer(&work_counter, work_counter_finish);

    ChildEnd end = child_end(child);
    ResourceUse spent = descendants_use(getpid(), TRUE, NULL, NULL);
    rank_socket_send(link, json_pack("{si sf sf}", "exit_status", end.status, "cpu_s", spent.cpu_s,
                                     "io_bytes", spent.io_bytes));
    g_clear_pointer(&child, child_free);

    g_autoptr(json_t) report = rank_socket_receive(link, RUNNING_PATIENCE_S);
    gboolean is_patient = end.status == 0 && !end.interrupt;
    return (JobResult){end, has_started ? summarise(report, is_patient) : NULL};
}
