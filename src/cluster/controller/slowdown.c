#include "cluster/controller/slowdown.h"

#include <math.h>

#include "cluster/controller/models.h"
#include "plan/power_shifting.h"

/* A limit is extended by a little more than is needed, so that extensions are rare. */
#define EXTENSION_MARGIN 1.05

/* Slurm gives this limit to some jobs that have none, and prints any longer limit as INVALID. */
#define LONGEST_LIMIT_S (365 * DAY_S)

double slowdown_limit_s(const ClusterJob *job)
{
    return job->plan.limit_s > 0 ? job->plan.limit_s : job->row->time_limit_s;
}

int slowdown_asked_nodes(const ClusterJob *job)
{
    return (int)MAX(1, job->plan.min_nodes > 0 ? job->plan.min_nodes : job->row->n_nodes);
}

double slowdown_size_speed(const ClusterJob *job, const PassModel *model, int nodes)
{
    if (!scaling_is_known(&model->scaling))
        return 1;
    return scaling_speedup(&model->scaling, nodes) /
           scaling_speedup(&model->scaling, slowdown_asked_nodes(job));
}

/* A job runs at the speed of its slowest node. */
static void watch(ClusterJob *job, const PassModel *model, double elapsed_s)
{
    JobAttempt *attempt = &job->attempt;
    double speed = 1, caps_w = 0;
    gboolean is_capped = FALSE;
    for (guint i = 0; i < attempt->nodes->len; i++) {
        const ClusterNode *node = attempt->nodes->pdata[i];
        double peak_w = node->leased.peak_w,
               cap_w = CLAMP(node->cap_w, node->leased.floor_w, peak_w);
        if (cap_w < peak_w && node->power_w >= WATTS_HELD_BACK * cap_w) {
            is_capped = TRUE;
            speed = MIN(speed, response_speed(&model->response, cap_w - node->rest_w,
                                              peak_w - node->rest_w));
        } else {
            cap_w = peak_w;
        }
        caps_w += cap_w - node->rest_w;
    }
    attempt->watched_s += elapsed_s;
    attempt->capped_s += is_capped ? elapsed_s : 0;
    attempt->lost_s += elapsed_s * (1 - speed);
    attempt->cap_ws += elapsed_s * caps_w / attempt->nodes->len;
    job->worked_s += elapsed_s * speed * slowdown_size_speed(job, model, (int)attempt->nodes->len);
}

static void set_limit(Cluster *cluster, const ClusterJob *job, double limit_s)
{
    cluster_update(cluster,
                   json_pack("[s+ o o]", "job=", job->id, job_comment_word(job),
                             json_sprintf("TimeLimit=%.0f", limit_s / 60)),
                   NULL, NULL);
}

static void extend_limit(Cluster *cluster, ClusterJob *job)
{
    JobAttempt *attempt = &job->attempt;
    double limit_s = slowdown_limit_s(job);
    double pace =
        attempt->watched_s > cluster->leases.lease_s ? 1 - attempt->lost_s / attempt->watched_s : 1;
    double needed_s = limit_s * attempt->slowdown / MAX(pace, 0.1);
    double present_s = fmax(job->row->time_limit_s, attempt->extended_limit_s);
    if (!(needed_s > present_s * 1.001 && present_s < LONGEST_LIMIT_S))
        return;
    attempt->extended_limit_s = MIN(60 * ceil(needed_s * EXTENSION_MARGIN / 60), LONGEST_LIMIT_S);
    job->plan.limit_s = limit_s;
    set_limit(cluster, job, attempt->extended_limit_s);
}

/* A requeued job gets its own limit back. An extended one may be above its partition's MaxTime,
 * and Slurm would then never start the job. */
static void restore_limit(Cluster *cluster, ClusterJob *job)
{
    double limit_s = job->plan.limit_s;
    job->plan.limit_s = NAN;
    set_limit(cluster, job, limit_s);
}

void slowdown_step(Cluster *cluster, double elapsed_s)
{
    double until_s = steady_s() + 0.05;
    FOR_EACH_JOB (cluster, job) {
        if (job->plan.limit_s > 0 && job_is(job, SLURM_JOB_PENDING))
            restore_limit(cluster, job);
        if (job->attempt.nodes->len == 0 || !job_is(job, SLURM_JOB_RUNNING) ||
            job->attempt.ended_s > 0)
            continue;
        const JobModel *model = cluster->binds ? models_find(cluster, job, until_s) : NULL;
        if (model && !cluster->config->is_advisory)
            watch(job, &model->pass, elapsed_s);
        extend_limit(cluster, job);
    }
}
