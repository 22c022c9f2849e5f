#include "cluster/controller/labels.h"

#include <math.h>

#include "base/users.h"
#include "cluster/controller/models.h"
#include "cluster/controller/slurm.h"
#include "runs/store/figures.h"

/* A job that Slurm had to end has failed, even if its script exited with status 0. */
static int exit_status_of(const SlurmJobRow *row)
{
    if (row->exit_status > 0 || row->state == SLURM_JOB_COMPLETING)
        return row->exit_status;
    return row->state == SLURM_JOB_COMPLETED ? 0 : 1;
}

json_t *labels_of_row(const SlurmJobRow *row)
{
    if (!row->node_list || !(row->start_unix_s > 0))
        return NULL;
    json_t *labels = json_pack(
        "{ss ss* ss* ss* s[s] ss ss sf}", "job_id", row->id, "array_id", row->array_id, "account",
        row->account, "partition", row->partition, "command", row->name ? row->name : "",
        "expected_nodes", row->node_list, "state", row->state_name, "start_s", row->start_unix_s);
    if (row->uid != SLURM_ABSENT) {
        json_object_set_new(labels, "uid", json_integer(row->uid));
        json_object_set_new(labels, "user", json_text(user_name((uid_t)row->uid)));
    }
    if (row->n_restarts != SLURM_ABSENT)
        json_object_set_new(labels, "attempt", json_integer(row->n_restarts + 1));
    gboolean has_ended = row->state == SLURM_JOB_COMPLETING || row->state == SLURM_JOB_COMPLETED ||
                         row->state == SLURM_JOB_FAILED;
    if (has_ended && exit_status_of(row) != SLURM_ABSENT)
        json_object_set_new(labels, "exit_status", json_integer(exit_status_of(row)));
    if (has_ended && !isnan(row->end_unix_s))
        json_object_set_new(labels, "end_s", json_real(row->end_unix_s));
    return labels;
}

json_t *labels_of_job(const ClusterJob *job)
{
    const JobAttempt *attempt = &job->attempt;
    const json_t *record = json_object_iter_value(json_object_iter(attempt->records));
    json_t *labels = job->row ? labels_of_row(job->row)
                              : json_pack("{ss sf}", "job_id", job->id, "start_s",
                                          json_get_number(record, "start_unix_us") / 1e6);
    g_autoptr(json_t) own = json_deep_copy(attempt->labels);
    json_object_update(labels, own);
    if (labels && attempt->watched_s > 0)
        json_object_set_new(labels, "budget",
                            json_pack("{sf sf}", "cap_w", attempt->cap_ws / attempt->watched_s,
                                      "held_back", attempt->capped_s / attempt->watched_s));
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

void labels_save(Cluster *cluster, json_t *labels)
{
    if (json_array_size(labels) > 0)
        worker_push(cluster->accounting_writer, accounting_label, json_incref(labels),
                    labels_on_summaries, cluster);
    json_decref(labels);
}

/* A job's energy normally reaches its AdminComment through scontrol, just before the job ends. That
 * fails for a cancelled job, which ends first, so slurmdbd is then told directly. */
static void tell_slurmdbd(Cluster *cluster, const json_t *summary)
{
    ClusterJob *job = g_hash_table_lookup(cluster->jobs, json_get_string(summary, "job_id", ""));
    SlurmJobState state = slurm_job_state_parse(json_get_string(summary, "state", ""));
    g_autofree char *noted =
        job && job->row ? admin_comment_get(job->row->admin_comment, COMMENT_ENERGY) : NULL;
    Energy energy = figures_read(summary).total.job;
    if (!cluster->has_slurmdbd || !energy_is_known(energy) ||
        (state != SLURM_JOB_COMPLETED && state != SLURM_JOB_FAILED) ||
        (noted && json_get_number(summary, "attempt") == 1))
        return;
    worker_push(cluster->slurm, slurm_note_energy,
                json_pack("{ss so}", "job_id", json_get_string(summary, "job_id", ""), "energy_j",
                          json_sprintf("%.0f", energy.value_j)),
                NULL, NULL);
}

void labels_on_summaries(gpointer data, G_GNUC_UNUSED json_t *input, json_t *summaries,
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
        tell_slurmdbd(cluster, summary);
    }
}
