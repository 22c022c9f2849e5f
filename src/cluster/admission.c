#include "cluster/admission.h"

#include <math.h>
#include <string.h>

#include "cluster/gate.h"
#include "cluster/models.h"
#include "cluster/power.h"
#include "cluster/progress.h"
#include "cluster/range.h"
#include "cluster/slurm.h"
#include "job/wishes.h"

#define N_CAPS 8
#define MAX_BACKLOG 100
#define UNLIMITED_S (7 * DAY_S)

/* One decision spends at most so long on fitting models. The other jobs wait for the next. */
#define FITTING_S 0.2

typedef struct {
    PlanJob plan;
    Job *job;
    Range range;
    Range *partition;
    double unit_speed; /* of a shape's 1, which is at its largest size as in the simulator */
} Entry;

typedef struct {
    Cluster *cluster;
    GArray *entries;
    GHashTable *partitions; /* of Range */
    double now_s, fit_until_s, top_priority;
} Round;

static int room_for(const Range *partition, int nodes)
{
    return partition->most_nodes >= nodes ? partition->n_free : G_MININT;
}

/* Of a job that may run in several, the one that takes its size and has the most free nodes. */
static Range *partition_of(Round *round, const Job *job)
{
    int asked = progress_asked_nodes(job);
    const char *list = slurm_text(job->row, "Partition");
    Range *best = g_hash_table_lookup(round->partitions, list);
    g_auto(GStrv) names = best ? NULL : g_strsplit(list, ",", -1);
    for (char **name = names; name && *name; name++) {
        Range *range = g_hash_table_lookup(round->partitions, *name);
        if (!range) {
            range = g_new(Range, 1);
            *range = range_of_partition(g_hash_table_lookup(round->cluster->partitions, *name));
            g_hash_table_insert(round->partitions, g_strdup(*name), range);
        }
        best = !best || room_for(range, asked) > room_for(best, asked) ? range : best;
    }
    return best;
}

static void list_shapes(Entry *entry, const JobRequest *request)
{
    const Range *range = &entry->range;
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
    entry->unit_speed = progress_size_speed(entry->job, request->model, request->nodes);
}

/* The shape of that size whose cap is nearest to the job's. */
static int find_shape(const Entry *entry, int nodes)
{
    const Range *range = &entry->range;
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

static double work_left_s(const Job *job, const PassModel *model)
{
    double whole_s = progress_limit_s(job);
    whole_s = isfinite(whole_s) ? whole_s : UNLIMITED_S;
    if (model->time_s > 0 && scaling_is_known(&model->scaling))
        whole_s = MIN(whole_s,
                      model->time_s / scaling_speedup(&model->scaling, progress_asked_nodes(job)));
    return MAX(whole_s - job->worked_s, 0.1 * MAX(whole_s, job->worked_s));
}

/* `nodes` are those that it has, or 0 while it waits. */
static void add_entry(Round *round, Job *job, int nodes, Range range)
{
    const Charter *charter = round->cluster->charter;
    const Model *model =
        models_find(round->cluster, job, nodes > 0 ? INFINITY : round->fit_until_s);
    round->cluster->decision.is_wanted |= !model;
    Range *partition = partition_of(round, job);
    if (!model || !partition || range.n_nodes == 0)
        return;
    int asked = progress_asked_nodes(job);
    int most = (int)(job->plan ? job_planned(job, "max") : slurm_number(job->row, "MaxNodes"));
    /* A fixed number of tasks can use no more nodes than that. */
    if (job_planned(job, "tasks") > 0 && slurm_number(job->row, "NTPerNode") == 0)
        most = MIN(most, (int)job_planned(job, "tasks"));
    double restart_s = 0;
    wishes_restart_s(job->wishes, &restart_s, NULL);
    double since_s = MAX(job->resized_s, job->attempt.seen_s);
    Entry entry = {
        {.submit_s = round->now_s - (unix_s() - slurm_number(job->row, "SubmitTime")),
         .priority = MAX(0.01, slurm_number(job->row, "PriorityLong") / round->top_priority),
         .is_malleable = charter->may_resize && restart_s > 0 && !job->is_stubborn &&
                         slurm_number(job->row, "Requeue") > 0 && most > asked &&
                         (nodes == 0 || (job_is(job, "RUNNING") && !job->resize_to)),
         .restart_s = restart_s,
         .shape = PLAN_QUEUED,
         .since_s = round->now_s,
         .resized_s = MAX(since_s, job->released_s)},
        job,
        range,
        partition};
    if (nodes == 0 || entry.plan.is_malleable) {
        gboolean can_mold =
            charter->may_mold && !job->is_stubborn && scaling_is_known(&model->pass.scaling);
        most = MIN(most, MIN(partition->most_nodes, partition->n_nodes));
        most = can_mold ? MAX(most, asked) : asked;
        list_shapes(&entry, &(JobRequest){most, asked, most, &model->pass});
    }
    if (nodes > 0 && (entry.plan.shape = find_shape(&entry, nodes)) == PLAN_QUEUED) {
        g_free((gpointer)entry.plan.shapes);
        list_shapes(&entry, &(JobRequest){nodes, nodes, nodes, &model->pass});
        entry.plan.is_malleable = FALSE;
        entry.plan.shape = find_shape(&entry, nodes);
    }
    entry.plan.work_s = work_left_s(job, &model->pass) / entry.unit_speed;
    g_array_append_val(round->entries, entry);
}

/* The planner would never start a job that is larger than what it can give, though Slurm may, as in
 * a reservation. And a wait that it imposed could cost a job its deadline. */
static void add_waiting(Round *round, Job *job)
{
    const Range *partition = partition_of(round, job);
    double for_cpus = ceil(slurm_number(job->row, "NumCPUs") / MAX(partition->cpus, 1));
    double least = MAX(for_cpus, partition->least_nodes);
    if (partition->n_nodes > 0 && job_planned(job, "min") > 0 && job_planned(job, "min") < least)
        job_set_planned(job, "min", least);
    if (progress_asked_nodes(job) <= partition->most_nodes &&
        slurm_number(job->row, "Deadline") == 0)
        add_entry(round, job, 0, *partition);
    else if (gate_holds(job) && worker_backlog(round->cluster->slurm) < MAX_BACKLOG)
        gate_release(round->cluster, job, 0);
}

static void add_job(Round *round, Job *job)
{
    if (gate_expects(job)) {
        Range *partition = partition_of(round, job);
        int size = job->resize_to ? job->resize_to : job->size;
        add_entry(round, job, size, *partition);
        partition->n_free -= size - (int)job->attempt.members->len;
    } else if (job->attempt.members->len > 0) {
        Range range = range_of(job->attempt.members, job);
        add_entry(round, job, range.n_nodes, range);
    } else if ((round->cluster->charter->is_advisory ? job_is(job, "PENDING") : gate_holds(job)) &&
               !gate_obstacle(job)) {
        add_waiting(round, job);
    }
}

static Site describe_site(const Cluster *cluster, const BudgetStep *limit)
{
    Site site = {.budget = {limit, 1}};
    FOR_EACH_MEMBER (cluster, member) {
        gboolean is_lost = member_is_silent(cluster, member) &&
                           member->presence != PRESENCE_ASLEEP &&
                           member->presence != PRESENCE_FALLING && !member->job;
        site.nodes += member_is_usable(member);
        site.reserved_w += is_lost ? member->lessee.charge_w : power_idle_w(member);
    }
    return site;
}

static int by_rank(gconstpointer a, gconstpointer b)
{
    const Entry *x = a, *y = b;
    if (x->plan.priority != y->plan.priority)
        return x->plan.priority < y->plan.priority ? 1 : -1;
    return strverscmp(x->job->id, y->job->id);
}

static void advise(Job *job, const char *verb, const Shape *shape, const Range *range)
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
    Entry *entry = decision->job->data;
    Job *job = entry->job;
    const Shape *shape = &entry->plan.shapes[entry->plan.shape];
    const Range *range = &entry->range;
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
    if (cluster->charter->is_advisory) {
        advise(job,
               before == 0              ? "start"
               : shape->nodes == before ? "cap"
                                        : "restart",
               shape, range);
    } else if (before == 0) {
        gate_release(cluster, job, shape->nodes);
    } else if (shape->nodes != before) {
        cluster_log("asking job %s to go from %d to %d nodes", job->id, before, shape->nodes);
        job->resize_to = shape->nodes;
        job->resized_s = steady_s();
    }
}

static void conclude(Round *round, const Snapshot *snapshot, const Verdict *verdict, double limit_w)
{
    Cluster *cluster = round->cluster;
    cluster->free_nodes = snapshot->free_nodes;
    cluster->free_w = snapshot_usable_w(snapshot, limit_w) - snapshot->used_w;
    for (guint i = 0; i < round->entries->len; i++) {
        Entry *entry = &g_array_index(round->entries, Entry, i);
        const Shape *shape = &entry->plan.shapes[MAX(entry->plan.shape, 0)];
        if (cluster->charter->is_advisory && !entry->job->advice &&
            entry->job->attempt.members->len > 0)
            advise(entry->job, "cap", shape, &entry->range);
        entry->job->speed = shape->speed * entry->unit_speed;
        entry->job->least_w = shape->nodes * entry->plan.shapes[0].cap_w;
        /* Slurm's own reservation protects it from the jobs that we do not plan, too. */
        if (&entry->plan == verdict->reserved && !cluster->charter->is_advisory) {
            gate_release(cluster, entry->job, shape->nodes);
            entry->job->released_s = 0;
        }
        if (gate_expects(entry->job) && entry->job->attempt.members->len == 0)
            cluster->promised_w += shape->nodes * shape->cap_w;
        g_free((gpointer)entry->plan.shapes);
    }
}

void admission_decide(Cluster *cluster)
{
    cluster->promised_w = 0;
    if (!cluster->binds || steady_s() < cluster->recovered_s)
        return;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_autoptr(GHashTable) partitions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Round round = {cluster, entries, partitions, steady_s(), steady_s() + FITTING_S, 1};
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
        const PlanJob *plan = &g_array_index(entries, Entry, i).plan;
        used += plan->shape == PLAN_QUEUED ? 0 : plan->shapes[plan->shape].nodes;
    }
    site.nodes = MAX(site.nodes, used);
    g_auto(Snapshot) snapshot = snapshot_new(&site, round.now_s);
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = &g_array_index(entries, Entry, i);
        entry->plan.data = entry;
        gboolean is_crowded_out =
            entry->plan.shape == PLAN_QUEUED && entry->partition->n_nodes < site.nodes &&
            entry->partition->n_free < entry->plan.shapes[0].nodes &&
            round.now_s - entry->plan.submit_s < cluster->charter->planner.patience_s;
        if (!is_crowded_out)
            snapshot_add(&snapshot, &entry->plan);
    }

    g_autoptr(GArray) decisions = g_array_new(FALSE, FALSE, sizeof(Decision));
    Verdict verdict = planner_step(&cluster->charter->planner, &snapshot, decisions);
    for (guint i = 0; i < decisions->len; i++)
        act(cluster, &g_array_index(decisions, Decision, i), !verdict.is_over_budget);
    conclude(&round, &snapshot, &verdict, limit.power_w);
    cluster->division.is_wanted |= decisions->len > 0;
}
