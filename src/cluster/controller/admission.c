#include "cluster/controller/admission.h"

#include <math.h>
#include <string.h>

#include "cluster/controller/hold.h"
#include "cluster/controller/models.h"
#include "cluster/controller/node_summary.h"
#include "cluster/controller/power.h"
#include "cluster/controller/slowdown.h"
#include "cluster/controller/slurm.h"
#include "plan/tags/energy_options.h"

#define N_CAPS 8
#define MAX_BACKLOG 100
#define UNLIMITED_S (7 * DAY_S)

/* One decision spends at most so long on fitting models. The other jobs wait for the next. */
#define FITTING_S 0.2

typedef struct {
    PlanJob plan;
    ClusterJob *job;
    NodeSummary range;
    NodeSummary *partition;
    double unit_speed; /* of a shape's 1, which is at its largest size as in the simulator */
} AdmissionEntry;

typedef struct {
    Cluster *cluster;
    GArray *entries;
    GHashTable *partitions; /* of Range */
    double now_s, fit_until_s, top_priority;
} AdmissionPass;

static int room_for(const NodeSummary *partition, int nodes)
{
    return partition->most_nodes >= nodes ? partition->n_free : G_MININT;
}

/* Of a job that may run in several, the one that takes its size and has the most free nodes. */
static NodeSummary *partition_of(AdmissionPass *round, const ClusterJob *job)
{
    int asked = slowdown_asked_nodes(job);
    const char *list = slurm_text(job->row, "Partition");
    NodeSummary *best = g_hash_table_lookup(round->partitions, list);
    g_auto(GStrv) names = best ? NULL : g_strsplit(list, ",", -1);
    for (char **name = names; name && *name; name++) {
        NodeSummary *range = g_hash_table_lookup(round->partitions, *name);
        if (!range) {
            range = g_new(NodeSummary, 1);
            *range =
                node_summary_of_partition(g_hash_table_lookup(round->cluster->partitions, *name));
            g_hash_table_insert(round->partitions, g_strdup(*name), range);
        }
        best = !best || room_for(range, asked) > room_for(best, asked) ? range : best;
    }
    return best;
}

static void list_shapes(AdmissionEntry *entry, const JobRequest *request)
{
    const NodeSummary *range = &entry->range;
    CapChoices caps = {.n_caps = range->peak_w > range->floor_w ? N_CAPS : 1,
                       .uncapped_w = range->peak_w - range->rest_w,
                       .base_w = range->rest_w};
    for (int i = 0; i < caps.n_caps; i++)
        caps.caps_w[i] =
            range->floor_w - range->rest_w + (range->peak_w - range->floor_w) * i / (N_CAPS - 1);
    Shape *shapes = shapes_list(request, &caps, &entry->plan.n_shapes);
    for (int i = 0; i < entry->plan.n_shapes; i++)
        shapes[i].cap_w += range->rest_w - range->idle_w;
    entry->plan.shapes = shapes;
    entry->plan.asked_nodes = request->nodes;
    entry->unit_speed = slowdown_size_speed(entry->job, request->model, request->nodes);
}

/* The shape of that size whose cap is nearest to the job's. */
static int find_shape(const AdmissionEntry *entry, int nodes)
{
    const NodeSummary *range = &entry->range;
    double cap_w =
        range->floor_w - range->idle_w + entry->job->level * (range->peak_w - range->floor_w);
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

/* `nodes` are those that it has, or 0 while it waits. */
static void add_entry(AdmissionPass *round, ClusterJob *job, int nodes, NodeSummary range)
{
    const ControllerConfig *config = round->cluster->config;
    const JobModel *model =
        models_find(round->cluster, job, nodes > 0 ? INFINITY : round->fit_until_s);
    round->cluster->decision.is_wanted |= !model;
    NodeSummary *partition = partition_of(round, job);
    if (!model || !partition || range.n_nodes == 0)
        return;
    int asked = slowdown_asked_nodes(job);
    int most = (int)(job->plan ? job_planned(job, "max") : slurm_number(job->row, "MaxNodes"));
    /* A fixed number of tasks can use no more nodes than that. */
    if (job_planned(job, "tasks") > 0 && slurm_number(job->row, "NTPerNode") == 0)
        most = MIN(most, (int)job_planned(job, "tasks"));
    double restart_s = 0;
    energy_options_restart_s(job->wishes, &restart_s, NULL);
    double since_s = MAX(job->resized_s, job->attempt.seen_s);
    AdmissionEntry entry = {
        .plan = {.submit_s = round->now_s - (unix_s() - slurm_number(job->row, "SubmitTime")),
                 .priority =
                     MAX(0.01, slurm_number(job->row, "PriorityLong") / round->top_priority),
                 .is_malleable = config->may_resize && restart_s > 0 && !job->is_unresizable &&
                                 slurm_number(job->row, "Requeue") > 0 && most > asked &&
                                 (nodes == 0 || (job_is(job, "RUNNING") && !job->resize_to)),
                 .restart_s = restart_s,
                 .shape = PLAN_QUEUED,
                 .since_s = round->now_s,
                 .resized_s = MAX(since_s, job->released_s)},
        .job = job,
        .range = range,
        .partition = partition};
    if (nodes == 0 || entry.plan.is_malleable) {
        gboolean can_mold =
            config->may_mold && !job->is_unresizable && scaling_is_known(&model->pass.scaling);
        most = MIN(most, MIN(partition->most_nodes, partition->n_nodes));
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
    g_array_append_val(round->entries, entry);
}

/* The planner would never start a job that is larger than what it can give, though Slurm may, as in
 * a reservation. And a wait that it imposed could cost a job its deadline. */
static void add_waiting(AdmissionPass *round, ClusterJob *job)
{
    const NodeSummary *partition = partition_of(round, job);
    double for_cpus = ceil(slurm_number(job->row, "NumCPUs") / MAX(partition->cpus, 1));
    double least = MAX(for_cpus, partition->least_nodes);
    if (partition->n_nodes > 0 && job_planned(job, "min") > 0 && job_planned(job, "min") < least)
        job_set_planned(job, "min", least);
    if (slowdown_asked_nodes(job) <= partition->most_nodes &&
        slurm_number(job->row, "Deadline") == 0)
        add_entry(round, job, 0, *partition);
    else if (hold_is_ours(job) && worker_backlog(round->cluster->slurm) < MAX_BACKLOG)
        hold_release(round->cluster, job, 0);
}

static void add_job(AdmissionPass *round, ClusterJob *job)
{
    if (hold_expects_start(job)) {
        NodeSummary *partition = partition_of(round, job);
        int size = job->resize_to ? job->resize_to : job->size;
        add_entry(round, job, size, *partition);
        partition->n_free -= size - (int)job->attempt.nodes->len;
    } else if (job->attempt.nodes->len > 0) {
        NodeSummary range = node_summary_of(job->attempt.nodes, job);
        add_entry(round, job, range.n_nodes, range);
    } else if ((round->cluster->config->is_advisory ? job_is(job, "PENDING") : hold_is_ours(job)) &&
               !hold_obstacle(job)) {
        add_waiting(round, job);
    }
}

static Site describe_site(const Cluster *cluster, const BudgetStep *limit)
{
    Site site = {.budget = {limit, 1}};
    FOR_EACH_NODE (cluster, node) {
        gboolean is_lost = cluster_node_is_silent(cluster, node) &&
                           node->state != SLURM_NODE_ASLEEP && node->state != SLURM_NODE_FALLING &&
                           !node->job;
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

static void advise(ClusterJob *job, const char *verb, const Shape *shape, const NodeSummary *range)
{
    g_autofree char *advice = g_strdup_printf("%s job %s on %d nodes at %.0f W each", verb, job->id,
                                              shape->nodes, shape->cap_w + range->idle_w);
    if (g_strcmp0(advice, job->advice) == 0)
        return;
    cluster_log("advisory: would %s", advice);
    g_free(job->advice);
    job->advice = g_steal_pointer(&advice);
}

/* The planner knows no partitions, so a job that does not fit its own goes on waiting. */
static void act(Cluster *cluster, const Decision *decision, gboolean may_resize)
{
    AdmissionEntry *entry = decision->job->data;
    ClusterJob *job = entry->job;
    const Shape *shape = &entry->plan.shapes[entry->plan.shape];
    const NodeSummary *range = &entry->range;
    int before = decision->before == PLAN_QUEUED ? 0 : entry->plan.shapes[decision->before].nodes;
    if (shape->nodes != before &&
        (shape->nodes - before > entry->partition->n_free || (before > 0 && !may_resize)))
        return;
    entry->partition->n_free -= shape->nodes - before;
    job->level = range->peak_w > range->floor_w
                     ? CLAMP((shape->cap_w + range->idle_w - range->floor_w) /
                                 (range->peak_w - range->floor_w),
                             0, 1)
                     : 0;
    if (cluster->config->is_advisory) {
        advise(job,
               before == 0              ? "start"
               : shape->nodes == before ? "cap"
                                        : "restart",
               shape, range);
    } else if (before == 0) {
        hold_release(cluster, job, shape->nodes);
    } else if (shape->nodes != before) {
        cluster_log("asking job %s to go from %d to %d nodes", job->id, before, shape->nodes);
        job->resize_to = shape->nodes;
        job->resized_s = steady_s();
    }
}

static void conclude(AdmissionPass *round, const Snapshot *snapshot, const PlanResult *result,
                     double limit_w)
{
    Cluster *cluster = round->cluster;
    cluster->free_nodes = snapshot->free_nodes;
    cluster->free_w = snapshot_usable_w(snapshot, limit_w) - snapshot->used_w;
    for (guint i = 0; i < round->entries->len; i++) {
        AdmissionEntry *entry = &g_array_index(round->entries, AdmissionEntry, i);
        const Shape *shape = &entry->plan.shapes[MAX(entry->plan.shape, 0)];
        if (cluster->config->is_advisory && !entry->job->advice &&
            entry->job->attempt.nodes->len > 0)
            advise(entry->job, "cap", shape, &entry->range);
        entry->job->speed = shape->speed * entry->unit_speed;
        entry->job->least_w = shape->nodes * entry->plan.shapes[0].cap_w;
        /* Slurm's own reservation protects it from the jobs that we do not plan, too. */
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
    AdmissionPass round = {.cluster = cluster,
                           .entries = entries,
                           .partitions = partitions,
                           .now_s = steady_s(),
                           .fit_until_s = steady_s() + FITTING_S,
                           .top_priority = 1};
    FOR_EACH_JOB (cluster, job)
        round.top_priority = MAX(round.top_priority, slurm_number(job->row, "PriorityLong"));
    FOR_EACH_JOB (cluster, job) {
        if (job->row && partition_of(&round, job))
            add_job(&round, job);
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
    g_auto(Snapshot) snapshot = snapshot_new(&site, round.now_s);
    for (guint i = 0; i < entries->len; i++) {
        AdmissionEntry *entry = &g_array_index(entries, AdmissionEntry, i);
        entry->plan.data = entry;
        gboolean is_crowded_out =
            entry->plan.shape == PLAN_QUEUED && entry->partition->n_nodes < site.nodes &&
            entry->partition->n_free < entry->plan.shapes[0].nodes &&
            round.now_s - entry->plan.submit_s < cluster->config->planner.patience_s;
        if (!is_crowded_out)
            snapshot_add(&snapshot, &entry->plan);
    }

    g_autoptr(GArray) decisions = g_array_new(FALSE, FALSE, sizeof(Decision));
    PlanResult result = planner_step(&cluster->config->planner, &snapshot, decisions);
    for (guint i = 0; i < decisions->len; i++)
        act(cluster, &g_array_index(decisions, Decision, i), !result.is_over_budget);
    conclude(&round, &snapshot, &result, limit.power_w);
    cluster->division.is_wanted |= decisions->len > 0;
}
