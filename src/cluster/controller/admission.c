#include "cluster/controller/admission.h"

#include <math.h>
#include <string.h>

#include "cluster/controller/hold.h"
#include "cluster/controller/models.h"
#include "cluster/controller/node_summary.h"
#include "cluster/controller/power.h"
#include "cluster/controller/slowdown.h"

#define N_CAPS 8
#define MAX_BACKLOG 100
#define UNLIMITED_S (7 * DAY_S)

/* The most time that one decision spends on fitting models. Jobs still without one wait a turn. */
#define FITTING_S 0.2

typedef struct {
    PlanJob plan;
    ClusterJob *job;
    NodeSummary summary; /* its own nodes, or its partition's while it is pending */
    NodeSummary *partition;
    /* Its uncapped speed at its largest size, relative to that on its fewest nodes. A shape's speed
     * is relative to the largest size, as in the simulator. */
    double unit_speed;
} AdmissionEntry;

typedef struct {
    Cluster *cluster;
    GArray *entries;
    GHashTable *partitions; /* NodeSummary by name */
    double now_s, fit_until_s, top_priority;
} AdmissionPass;

static int room_for(const NodeSummary *partition, int nodes)
{
    return partition->max_nodes >= nodes ? partition->n_free : G_MININT;
}

/* The job's partition. Among several, it is the one that allows the job's size and has the most
 * free nodes. */
static NodeSummary *partition_of(AdmissionPass *pass, const ClusterJob *job)
{
    int asked = slowdown_asked_nodes(job);
    NodeSummary *best = NULL;
    for (char **name = job->row->partitions; *name; name++) {
        NodeSummary *summary = g_hash_table_lookup(pass->partitions, *name);
        if (!summary) {
            summary = g_new(NodeSummary, 1);
            *summary =
                node_summary_of_partition(g_hash_table_lookup(pass->cluster->partitions, *name));
            g_hash_table_insert(pass->partitions, g_strdup(*name), summary);
        }
        best = !best || room_for(summary, asked) > room_for(best, asked) ? summary : best;
    }
    return best;
}

static void list_shapes(AdmissionEntry *entry, const JobRequest *request)
{
    const NodeSummary *summary = &entry->summary;
    CapChoices caps = {.n_caps = summary->peak_w > summary->floor_w ? N_CAPS : 1,
                       .uncapped_w = summary->peak_w - summary->rest_w,
                       .base_w = summary->rest_w};
    for (int i = 0; i < caps.n_caps; i++)
        caps.caps_w[i] = summary->floor_w - summary->rest_w +
                         (summary->peak_w - summary->floor_w) * i / (N_CAPS - 1);
    Shape *shapes = shapes_list(request, &caps, &entry->plan.n_shapes);
    for (int i = 0; i < entry->plan.n_shapes; i++)
        shapes[i].cap_w += summary->rest_w - summary->idle_w;
    entry->plan.shapes = shapes;
    entry->plan.asked_nodes = request->nodes;
    entry->unit_speed = slowdown_size_speed(entry->job, request->model, request->nodes);
}

/* The index of the shape with this many nodes whose cap is nearest to the job's planned cap. */
static int find_shape(const AdmissionEntry *entry, int nodes)
{
    const NodeSummary *summary = &entry->summary;
    double cap_w = summary->floor_w - summary->idle_w +
                   entry->job->level * (summary->peak_w - summary->floor_w);
    int best = PLAN_QUEUED;
    for (int i = 0; i < entry->plan.n_shapes; i++) {
        const Shape *shape = &entry->plan.shapes[i];
        if (shape->nodes == nodes &&
            (best == PLAN_QUEUED ||
             fabs(shape->cap_w - cap_w) < fabs(entry->plan.shapes[best].cap_w - cap_w)))
            best = i;
    }
    return best;
}

static double work_left_s(const ClusterJob *job, const PassModel *model)
{
    double whole_s = slowdown_limit_s(job);
    whole_s = isfinite(whole_s) ? whole_s : UNLIMITED_S;
    if (model->time_s > 0 && scaling_is_known(&model->scaling))
        whole_s = MIN(whole_s,
                      model->time_s / scaling_speedup(&model->scaling, slowdown_asked_nodes(job)));
    return MAX(whole_s - job->worked_s, 0.1 * MAX(whole_s, job->worked_s));
}

/* The most nodes that the job can use. */
static int max_nodes_of(const ClusterJob *job)
{
    double most = isnan(job->plan.max_nodes) ? job->row->max_nodes : job->plan.max_nodes;
    /* A fixed number of tasks cannot fill more nodes than there are tasks. */
    if (job->plan.n_tasks > 0 && job->row->tasks_per_node == SLURM_ABSENT)
        most = MIN(most, job->plan.n_tasks);
    return (int)MIN(most, G_MAXINT);
}

/* The time of its submission, on our own clock. */
static double submitted_s(const AdmissionPass *pass, const ClusterJob *job)
{
    double waited_s = unix_s() - job->row->submit_unix_s;
    return isnan(waited_s) ? job->attempt.seen_s : pass->now_s - waited_s;
}

/* `nodes` is the number of nodes that the job has, or 0 while it is pending. */
static void add_entry(AdmissionPass *pass, ClusterJob *job, int nodes, NodeSummary summary)
{
    const ControllerConfig *config = pass->cluster->config;
    const JobModel *model =
        models_find(pass->cluster, job, nodes > 0 ? INFINITY : pass->fit_until_s);
    pass->cluster->decision.is_wanted |= !model;
    NodeSummary *partition = partition_of(pass, job);
    if (!model || !partition || summary.n_nodes == 0)
        return;
    int asked = slowdown_asked_nodes(job);
    int most = max_nodes_of(job);
    double restart_s = job->options.restart_s;
    double since_s = MAX(job->resized_s, job->attempt.seen_s);
    AdmissionEntry entry = {
        .plan = {.submit_s = submitted_s(pass, job),
                 .priority = fmax(0.01, job->row->priority / pass->top_priority),
                 .is_malleable =
                     config->may_resize && restart_s > 0 && !job->is_unresizable &&
                     job->row->may_requeue && most > asked &&
                     (nodes == 0 || (job_is(job, SLURM_JOB_RUNNING) && !job->resize_to)),
                 .restart_s = restart_s,
                 .shape = PLAN_QUEUED,
                 .since_s = pass->now_s,
                 .resized_s = MAX(since_s, job->released_s)},
        .job = job,
        .summary = summary,
        .partition = partition};
    if (nodes == 0 || entry.plan.is_malleable) {
        gboolean can_mold =
            config->may_mold && !job->is_unresizable && scaling_is_known(&model->pass.scaling);
        most = MIN(most, MIN(partition->max_nodes, partition->n_nodes));
        most = can_mold ? MAX(most, asked) : asked;
        list_shapes(&entry, &(JobRequest){.nodes = most,
                                          .min_nodes = asked,
                                          .max_nodes = most,
                                          .model = &model->pass});
    }
    if (nodes > 0 && (entry.plan.shape = find_shape(&entry, nodes)) == PLAN_QUEUED) {
        g_free((gpointer)entry.plan.shapes);
        list_shapes(&entry, &(JobRequest){.nodes = nodes,
                                          .min_nodes = nodes,
                                          .max_nodes = nodes,
                                          .model = &model->pass});
        entry.plan.is_malleable = FALSE;
        entry.plan.shape = find_shape(&entry, nodes);
    }
    entry.plan.work_s = work_left_s(job, &model->pass) / entry.unit_speed;
    g_array_append_val(pass->entries, entry);
}

/* Two kinds of job are released to Slurm instead. The planner would never start one that is larger
 * than its partition's unreserved nodes, though Slurm may, as in a reservation. And a job with a
 * deadline could miss it by waiting for the planner. */
static void add_waiting(AdmissionPass *pass, ClusterJob *job)
{
    const NodeSummary *partition = partition_of(pass, job);
    double for_cpus = ceil((double)job->row->n_cpus / MAX(partition->cpus, 1));
    double least = MAX(for_cpus, partition->min_nodes);
    if (partition->n_nodes > 0 && job->plan.min_nodes > 0 && job->plan.min_nodes < least)
        job->plan.min_nodes = least;
    if (slowdown_asked_nodes(job) <= partition->max_nodes && !(job->row->deadline_unix_s > 0))
        add_entry(pass, job, 0, *partition);
    else if (hold_is_ours(job) && worker_backlog(pass->cluster->slurm) < MAX_BACKLOG)
        hold_release(pass->cluster, job, 0);
}

static void add_job(AdmissionPass *pass, ClusterJob *job)
{
    if (hold_expects_start(job)) {
        NodeSummary *partition = partition_of(pass, job);
        int size = job->resize_to ? job->resize_to : job->size;
        add_entry(pass, job, size, *partition);
        partition->n_free -= size - (int)job->attempt.nodes->len;
    } else if (job->attempt.nodes->len > 0) {
        NodeSummary summary = node_summary_of(job->attempt.nodes, job);
        add_entry(pass, job, summary.n_nodes, summary);
    } else if ((pass->cluster->config->is_advisory ? job_is(job, SLURM_JOB_PENDING)
                                                   : hold_is_ours(job)) &&
               !hold_obstacle(job)) {
        add_waiting(pass, job);
    }
}

static Site describe_site(const Cluster *cluster, const BudgetStep *limit)
{
    Site site = {.budget = {limit, 1}};
    FOR_EACH_NODE (cluster, node) {
        gboolean is_lost = cluster_node_is_silent(cluster, node) &&
                           node->state != SLURM_NODE_ASLEEP &&
                           node->state != SLURM_NODE_SUSPENDING && !node->job;
        site.nodes += cluster_node_is_usable(node);
        site.reserved_w += is_lost ? node->leased.charge_w : power_idle_w(node);
    }
    return site;
}

static int by_rank(gconstpointer a, gconstpointer b)
{
    const AdmissionEntry *x = a, *y = b;
    if (x->plan.priority != y->plan.priority)
        return x->plan.priority < y->plan.priority ? 1 : -1;
    return strverscmp(x->job->id, y->job->id);
}

static void advise(ClusterJob *job, const char *verb, const Shape *shape,
                   const NodeSummary *summary)
{
    g_autofree char *advice = g_strdup_printf("%s job %s on %d nodes at %.0f W each", verb, job->id,
                                              shape->nodes, shape->cap_w + summary->idle_w);
    if (g_strcmp0(advice, job->advice) == 0)
        return;
    cluster_log("advisory: would %s", advice);
    g_free(job->advice);
    job->advice = g_steal_pointer(&advice);
}

/* The planner ignores partitions, so a job keeps waiting if its own has too few free nodes. */
static void act(Cluster *cluster, const Decision *decision, gboolean may_resize)
{
    AdmissionEntry *entry = decision->job->data;
    ClusterJob *job = entry->job;
    const Shape *shape = &entry->plan.shapes[entry->plan.shape];
    const NodeSummary *summary = &entry->summary;
    int before = decision->before == PLAN_QUEUED ? 0 : entry->plan.shapes[decision->before].nodes;
    if (shape->nodes != before &&
        (shape->nodes - before > entry->partition->n_free || (before > 0 && !may_resize)))
        return;
    entry->partition->n_free -= shape->nodes - before;
    job->level = summary->peak_w > summary->floor_w
                     ? CLAMP((shape->cap_w + summary->idle_w - summary->floor_w) /
                                 (summary->peak_w - summary->floor_w),
                             0, 1)
                     : 0;
    if (cluster->config->is_advisory) {
        advise(job,
               before == 0              ? "start"
               : shape->nodes == before ? "cap"
                                        : "restart",
               shape, summary);
    } else if (before == 0) {
        hold_release(cluster, job, shape->nodes);
    } else if (shape->nodes != before) {
        cluster_log("asking job %s to go from %d to %d nodes", job->id, before, shape->nodes);
        job->resize_to = shape->nodes;
        job->resized_s = steady_s();
    }
}

static void conclude(AdmissionPass *pass, const Snapshot *snapshot, const PlanResult *result,
                     double limit_w)
{
    Cluster *cluster = pass->cluster;
    cluster->free_nodes = snapshot->free_nodes;
    cluster->free_w = snapshot_usable_w(snapshot, limit_w) - snapshot->used_w;
    for (guint i = 0; i < pass->entries->len; i++) {
        AdmissionEntry *entry = &g_array_index(pass->entries, AdmissionEntry, i);
        const Shape *shape = &entry->plan.shapes[MAX(entry->plan.shape, 0)];
        if (cluster->config->is_advisory && !entry->job->advice &&
            entry->job->attempt.nodes->len > 0)
            advise(entry->job, "cap", shape, &entry->summary);
        entry->job->speed = shape->speed * entry->unit_speed;
        entry->job->least_w = shape->nodes * entry->plan.shapes[0].cap_w;
        /* A job that the planner has reserved nodes for is released. Slurm's backfill then keeps
         * the nodes for it, even from jobs that we do not plan. */
        if (&entry->plan == result->reserved && !cluster->config->is_advisory) {
            hold_release(cluster, entry->job, shape->nodes);
            entry->job->released_s = 0;
        }
        if (hold_expects_start(entry->job) && entry->job->attempt.nodes->len == 0)
            cluster->promised_w += shape->nodes * shape->cap_w;
        g_free((gpointer)entry->plan.shapes);
    }
}

void admission_decide(Cluster *cluster)
{
    cluster->promised_w = 0;
    if (!cluster->binds || steady_s() < cluster->recovered_s)
        return;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(AdmissionEntry));
    g_autoptr(GHashTable) partitions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    AdmissionPass pass = {.cluster = cluster,
                          .entries = entries,
                          .partitions = partitions,
                          .now_s = steady_s(),
                          .fit_until_s = steady_s() + FITTING_S,
                          .top_priority = 1};
    FOR_EACH_JOB (cluster, job) {
        if (job->row)
            pass.top_priority = fmax(pass.top_priority, job->row->priority);
    }
    FOR_EACH_JOB (cluster, job) {
        if (job->row && partition_of(&pass, job))
            add_job(&pass, job);
    }
    g_array_sort(entries, by_rank);

    BudgetStep limit = {0, power_limit_w(cluster)};
    Site site = describe_site(cluster, &limit);
    int used = 0;
    for (guint i = 0; i < entries->len; i++) {
        const PlanJob *plan = &g_array_index(entries, AdmissionEntry, i).plan;
        used += plan->shape == PLAN_QUEUED ? 0 : plan->shapes[plan->shape].nodes;
    }
    site.nodes = MAX(site.nodes, used);
    g_auto(Snapshot) snapshot = snapshot_new(&site, pass.now_s);
    for (guint i = 0; i < entries->len; i++) {
        AdmissionEntry *entry = &g_array_index(entries, AdmissionEntry, i);
        entry->plan.data = entry;
        gboolean is_crowded_out =
            entry->plan.shape == PLAN_QUEUED && entry->partition->n_nodes < site.nodes &&
            entry->partition->n_free < entry->plan.shapes[0].nodes &&
            pass.now_s - entry->plan.submit_s < cluster->config->planner.patience_s;
        if (!is_crowded_out)
            snapshot_add(&snapshot, &entry->plan);
    }

    g_autoptr(GArray) decisions = g_array_new(FALSE, FALSE, sizeof(Decision));
    PlanResult result = planner_step(&cluster->config->planner, &snapshot, decisions);
    for (guint i = 0; i < decisions->len; i++)
        act(cluster, &g_array_index(decisions, Decision, i), !result.is_over_budget);
    conclude(&pass, &snapshot, &result, limit.power_w);
    cluster->division.is_wanted |= decisions->len > 0;
}
