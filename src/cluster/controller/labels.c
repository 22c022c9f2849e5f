#include "cluster/controller/labels.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/users.h"
#include "cluster/controller/models.h"
#include "cluster/controller/slurm.h"
#include "runs/store/figures.h"

static gboolean has_ended(const char *state)
{
    static const char *const ends[] = {"COMPLET",   "CANCELLED", "FAILED",
                                       "TIMEOUT",   "NODE_FAIL", "PREEMPTED",
                                       "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        if (g_str_has_prefix(state, ends[i]))
            return TRUE;
    }
    return FALSE;
}

/* squeue gives a wait status, and sacct "STATUS:SIGNAL". A job that was ended for it has failed,
 * whatever its script did. */
static int exit_status_of(const json_t *row, const char *state)
{
    int code = (int)slurm_number(row, "exit_code");
    int status = WIFSIGNALED(code) ? 128 + WTERMSIG(code) : WEXITSTATUS(code);
    status = status ? status : (int)slurm_number(row, "ExitCode");
    return status || g_str_has_prefix(state, "COMPLET") ? status : 1;
}

json_t *labels_of_row(const json_t *row)
{
    const char *state = slurm_text(row, "State"), *nodes = slurm_text(row, "NodeList");
    const char *array_id = slurm_text(row, "JobArrayID");
    uid_t uid = (uid_t)slurm_number(row, "UserID");
    if (!*nodes || g_str_has_prefix(nodes, "None") || slurm_number(row, "StartTime") == 0)
        return NULL;
    json_t *labels = json_pack(
        "{ss ss* sI so sO* sO* s[s] ss ss sf}", "job_id", slurm_text(row, "JobID"), "array_id",
        strchr(array_id, '_') ? array_id : NULL, "uid", (json_int_t)uid, "user",
        json_text(user_name(uid)), "account", json_object_get(row, "Account"), "partition",
        json_object_get(row, "Partition"), "command", slurm_text(row, "Name"), "expected_nodes",
        nodes, "state", state, "start_s", slurm_number(row, "StartTime"));
    if (json_object_get(row, "RestartCnt"))
        json_object_set_new(labels, "attempt",
                            json_integer((int)slurm_number(row, "RestartCnt") + 1));
    if (has_ended(state)) {
        json_object_set_new(labels, "exit_status", json_integer(exit_status_of(row, state)));
        json_object_set_new(labels, "end_s", json_real(slurm_number(row, "EndTime")));
    }
    return labels;
}

json_t *labels_of_job(const ClusterJob *job)
{
    const JobAttempt *attempt = &job->attempt;
    const json_t *part = json_object_iter_value(json_object_iter(attempt->parts));
    json_t *labels = job->row ? labels_of_row(job->row)
                              : json_pack("{ss sf}", "job_id", job->id, "start_s",
                                          json_get_number(part, "start_unix_us") / 1e6);
    g_autoptr(json_t) own = json_deep_copy(attempt->labels);
    json_object_update(labels, own);
    if (labels && attempt->watched_s > 0)
        json_object_set_new(labels, "budget",
                            json_pack("{sf sf}", "cap_w", attempt->cap_ws / attempt->watched_s,
                                      "held_back", attempt->held_s / attempt->watched_s));
    return labels;
}

json_t *labels_of_requeued(const ClusterJob *job)
{
    json_t *labels = job->attempt.is_labelled ? labels_of_job(job) : NULL;
    if (!labels)
        return NULL;
    json_object_set_new(labels, "state", json_string("REQUEUED"));
    json_object_set_new(labels, "exit_status", json_null());
    json_object_set_new(labels, "end_s", json_real(unix_s()));
    return labels;
}

void labels_file(Cluster *cluster, json_t *labels)
{
    if (json_array_size(labels) > 0)
        worker_push(cluster->accounting_writer, accounting_label, json_incref(labels),
                    labels_settled, cluster);
    json_decref(labels);
}

/* scontrol refuses once a job has ended, which one that is cancelled does before it is told. */
static void tell_accounting(Cluster *cluster, const json_t *summary)
{
    ClusterJob *job = g_hash_table_lookup(cluster->jobs, json_get_string(summary, "job_id", ""));
    const char *state = json_get_string(summary, "state", "");
    g_autofree char *noted =
        job ? slurm_comment_get(slurm_text(job->row, "admin_comment"), "energy_j") : NULL;
    if (!cluster->has_accounting || !has_ended(state) || strcmp(state, "COMPLETING") == 0 ||
        (noted && json_get_number(summary, "attempt") == 1))
        return;
    worker_push(cluster->slurm, slurm_note_energy,
                json_pack("{ss so}", "ids", json_get_string(summary, "job_id", ""), "energy_j",
                          json_sprintf("%.0f", figures_read(summary).total.job.value_j)),
                NULL, NULL);
}

void labels_settled(gpointer data, G_GNUC_UNUSED json_t *input, json_t *summaries,
                    const GError *error)
{
    Cluster *cluster = data;
    if (error)
        cluster_log("%s", error->message);
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        const json_t *summary = json_array_get(summaries, i);
        if (json_get_string(summary, "tag", NULL))
            models_forget(cluster, (uid_t)json_get_number(summary, "uid"),
                          json_get_string(summary, "tag", ""));
        tell_accounting(cluster, summary);
    }
}
