#include "plan/job_value.h"

#include <math.h>

#define SHORTEST_S 60.0  /* estimates say little below this */
#define HORIZON_S 2000.0 /* a shape seldom lasts longer, whatever the job's work */
#define OWN_WEIGHT 0.2
#define LATE_WEIGHT 1.6
#define SOON_S 600.0 /* jobs that end within about this are equally urgent */
#define WORK_UNIT_S 86400.0
#define QUEUED_PART 0.75 /* a start cannot be taken back, as a size or a cap can */

/* How long a job may wait grows with the backlog. A fixed limit would degrade to first come,
 * first served just when the order matters most. */
#define BACKLOG_PART 0.55

ValueBasis job_value_appraise(const Planner *planner, const Snapshot *snapshot)
{
    double node_s = 0, now_s = snapshot->now_s, nodes = MAX(snapshot->site.nodes, 1);
    for (guint i = 0; i < snapshot->queue->len; i++)
        node_s += g_array_index(snapshot->queue, Queued, i).work_node_s;
    for (guint i = 0; i < snapshot->running->len; i++) {
        const PlanJob *job = g_array_index(snapshot->running, Running, i).job;
        node_s += plan_job_work_s(job, now_s) * job->asked_nodes;
    }
    return (ValueBasis){.planner = planner,
                        .now_s = now_s,
                        .nodes = nodes,
                        .patience_s = planner->patience_s + BACKLOG_PART * node_s / nodes};
}

/* Speed shortens a job's own response, frees its nodes for the jobs that come after it, and keeps
 * it from being late. */
static double response_weight(const ValueBasis *basis, const PlanJob *job, double work_s)
{
    double share = job->asked_nodes / basis->nodes;
    double lateness = (basis->now_s - job->submit_s + work_s) / basis->patience_s;
    double weight = OWN_WEIGHT + sqrt(share * WORK_UNIT_S / (work_s + SOON_S)) +
                    LATE_WEIGHT * share * (lateness * lateness) * (lateness * lateness);
    return job->shape == PLAN_QUEUED ? QUEUED_PART * weight : weight;
}

JobValue job_value_of(const ValueBasis *basis, const PlanJob *job)
{
    double work_s = MAX(plan_job_work_s(job, basis->now_s), SHORTEST_S);
    double age_s = basis->now_s - job->submit_s, slowest = job->shapes[0].speed;
    double weight = basis->planner->objective == OBJECTIVE_PAPER
                        ? pow(work_s / slowest + age_s, basis->planner->alpha) / slowest
                        : response_weight(basis, job, work_s);
    return (JobValue){job->priority * weight, MIN(work_s, HORIZON_S)};
}
