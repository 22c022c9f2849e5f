#include "cluster/controller/slowdown.h"

#include <math.h>

#include "cluster/controller/models.h"
#include "cluster/controller/slurm.h"
#include "plan/power_shifting.h"

/* A limit is stretched by a little more than is owed, so that it need not be done often. */
#define STRETCH_MARGIN 1.05

/* Slurm gives this to some jobs that have no limit, and shows a longer one as invalid. */
#define LONGEST_LIMIT_S (365 * DAY_S)

double slowdown_limit_s(const ClusterJob *job)
{
    double limit_s = job_planned(job, "limit");
    return limit_s > 0 ? limit_s : quantity_clock_duration_s(slurm_text(job->row, "TimeLimit"), 60);
}

int slowdown_asked_nodes(const ClusterJob *job)
{
    return (int)MAX(1, job_planned(job, "min") > 0 ? job_planned(job, "min")
                                                   : slurm_number(job->row, "NumNodes"));
}

double slowdown_size_speed(const ClusterJob *job, const PassModel *model, int nodes)
{
    if (!scaling_is_known(&model->scaling))
        return 1;
    return scaling_speedup(&model->scaling, nodes) /
           scaling_speedup(&model->scaling, slowdown_asked_nodes(job));
}

/* A job goes at the pace of its slowest node. */
static void watch(ClusterJob *job, const PassModel *model, double elapsed_s)
{
    JobAttempt *attempt = &job->attempt;
    double speed = 1, caps_w = 0;
    gboolean is_held = FALSE;
    for (guint i = 0; i < attempt->nodes->len; i++) {
        const ClusterNode *node = attempt->nodes->pdata[i];
        double peak_w = node->leased.peak_w,
               cap_w = CLAMP(node->cap_w, node->leased.floor_w, peak_w);
        if (cap_w < peak_w && node->power_w >= WATTS_HELD_BACK * cap_w) {
            is_held = TRUE;
            speed = MIN(speed, response_speed(&model->response, cap_w - node->rest_w,
                                              peak_w - node->rest_w));
        } else {
            cap_w = peak_w;
        }
        caps_w += cap_w - node->rest_w;
    }
    attempt->watched_s += elapsed_s;
    attempt->held_s += is_held ? elapsed_s : 0;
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

static void stretch(Cluster *cluster, ClusterJob *job)
{
    JobAttempt *attempt = &job->attempt;
    double limit_s = slowdown_limit_s(job);
    double pace =
        attempt->watched_s > cluster->leases.lease_s ? 1 - attempt->lost_s / attempt->watched_s : 1;
    double owed_s = limit_s * attempt->slowdown / MAX(pace, 0.1);
    double has_s =
        MAX(quantity_clock_duration_s(slurm_text(job->row, "TimeLimit"), 60), attempt->stretched_s);
    if (!(owed_s > has_s * 1.001 && has_s < LONGEST_LIMIT_S))
        return;
    attempt->stretched_s = MIN(60 * ceil(owed_s * STRETCH_MARGIN / 60), LONGEST_LIMIT_S);
    job_set_planned(job, "limit", limit_s);
    set_limit(cluster, job, attempt->stretched_s);
}

/* Slurm never starts a job that is over its partition's limit, as one that is requeued may be. */
static void unstretch(Cluster *cluster, ClusterJob *job)
{
    double limit_s = job_planned(job, "limit");
    job_set_planned(job, "limit", 0);
    set_limit(cluster, job, limit_s);
}

void slowdown_step(Cluster *cluster, double elapsed_s)
{
    double until_s = steady_s() + 0.05;
    FOR_EACH_JOB (cluster, job) {
        if (job_planned(job, "limit") > 0 && job_is(job, "PENDING"))
            unstretch(cluster, job);
        if (job->attempt.nodes->len == 0 || !job_is(job, "RUNNING") || job->attempt.ended_s > 0)
            continue;
        const JobModel *model = cluster->binds ? models_find(cluster, job, until_s) : NULL;
        if (model && !cluster->config->is_advisory)
            watch(job, &model->pass, elapsed_s);
        stretch(cluster, job);
    }
}
