#include <string.h>

#include "check.h"
#include "cluster/controller/admin_comment.h"
#include "cluster/controller/labels.h"
#include "cluster/controller/slurm_rows.h"

#define MARK "|0123abcd|"

/* One row as the command would print it, from pairs of a field's name and its text. */
static void print_row(GString *output, SlurmListing listing, const char *const *pairs)
{
    g_auto(GStrv) fields = slurm_rows_fields(listing);
    for (const char *const *pair = pairs; *pair; pair += 2)
        g_assert_true(g_strv_contains((const char **)fields, *pair));
    for (char **field = fields; *field; field++) {
        const char *const *pair = pairs;
        while (*pair && strcmp(*pair, *field) != 0)
            pair += 2;
        g_string_append_printf(output, "%s" MARK, *pair ? pair[1] : "");
    }
    g_string_append_c(output, '\n');
}

static GPtrArray *parse_one(SlurmListing listing, const char *const *pairs)
{
    g_autoptr(GString) output = g_string_new(NULL);
    print_row(output, listing, pairs);
    GPtrArray *rows = slurm_rows_parse(listing, output->str, MARK);
    g_assert_cmpint(rows->len, ==, 1);
    return rows;
}

#define PAIRS(...) ((const char *[]){__VA_ARGS__, NULL})

static SlurmJobRow *parse_job(SlurmListing listing, const char *const *pairs)
{
    g_autoptr(GPtrArray) rows = parse_one(listing, pairs);
    return g_steal_pointer(&rows->pdata[0]);
}

static void test_a_pending_job(void)
{
    g_autoptr(SlurmJobRow) row =
        parse_job(SLURM_SQUEUE,
                  PAIRS("JobID", "14", "JobArrayID", "12_3", "State", "PENDING", "Reason",
                        "BeginTime", "UserID", "1000", "Partition", "short,long", "NumNodes", "2",
                        "MaxNodes", "8", "NumCPUs", "64", "MinCpus", "4", "NTPerNode", "16",
                        "RestartCnt", "0", "PriorityLong", "4294901759", "TimeLimit", "1-02:30:00",
                        "SubmitTime", "1799000000", "EligibleTime", "1799000600", "Deadline",
                        "1799999999", "Dependency", "afterok:9(unfulfilled)", "Requeue", "1"));
    g_assert_cmpstr(row->id, ==, "14");
    g_assert_cmpstr(row->array_id, ==, "12_3");
    g_assert_cmpint(row->state, ==, SLURM_JOB_PENDING);
    g_assert_cmpint(row->reason, ==, SLURM_REASON_ORDINARY);
    g_assert_cmpint(row->uid, ==, 1000);
    g_assert_cmpint(g_strv_length(row->partitions), ==, 2);
    g_assert_cmpstr(row->partitions[1], ==, "long");
    g_assert_true(row->n_nodes == 2 && row->max_nodes == 8 && row->n_cpus == 64);
    g_assert_true(row->min_cpus_per_node == 4 && row->tasks_per_node == 16 && row->n_restarts == 0);
    g_assert_cmpfloat(row->priority, ==, 4294901759.0);
    g_assert_cmpfloat(row->time_limit_s, ==, 26.5 * 3600);
    g_assert_cmpfloat(row->eligible_unix_s - row->submit_unix_s, ==, 600);
    g_assert_cmpfloat(row->deadline_unix_s, ==, 1799999999);
    g_assert_true(row->has_dependency && row->may_requeue);
    g_assert_null(labels_of_row(row));
}

static void test_absent_is_never_zero(void)
{
    g_autoptr(SlurmJobRow) row = parse_job(
        SLURM_SQUEUE, PAIRS("JobID", "7", "JobArrayID", "7", "Account", "(null)", "Dependency",
                            "(null)", "StartTime", "N/A", "EndTime", "NONE", "Deadline", "N/A",
                            "TimeLimit", "NOT_SET", "NTPerNode", "N/A"));
    g_assert_true(!row->array_id && !row->account && !row->node_list && !row->partitions[0]);
    g_assert_false(row->has_dependency);
    const gint64 integers[] = {row->uid,    row->exit_status,    row->n_nodes,   row->max_nodes,
                               row->n_cpus, row->tasks_per_node, row->n_restarts};
    for (size_t i = 0; i < G_N_ELEMENTS(integers); i++)
        g_assert_cmpint(integers[i], ==, SLURM_ABSENT);
    const double numbers[] = {row->start_unix_s,    row->end_unix_s,   row->submit_unix_s,
                              row->deadline_unix_s, row->time_limit_s, row->priority};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        g_assert_true(isnan(numbers[i]));

    g_autoptr(SlurmJobRow) held =
        parse_job(SLURM_SQUEUE, PAIRS("JobID", "8", "UserID", "0", "PriorityLong", "0", "TimeLimit",
                                      "UNLIMITED"));
    g_assert_true(held->uid == 0 && held->priority == 0 && isinf(held->time_limit_s));
}

static void test_exit_status_in_every_release(void)
{
    static const struct {
        const char *state, *code;
        int status;
    } cases[] = {
        /* squeue up to Slurm 22.05 */
        {"COMPLETED", "0", 0},
        {"FAILED", "768", 3},
        {"FAILED", "9", 137},
        {"TIMEOUT", "0", 1},
        {"COMPLETED", "-2", 0},
        /* squeue from 23.02, and sacct */
        {"COMPLETED", "0:0", 0},
        {"FAILED", "3:0", 3},
        {"FAILED", "255:0", 255},
        {"FAILED", "0:9", 137},
        {"CANCELLED by 1000", "0:15", 143},
        {"CANCELLED by 1000", "0:0", 1},
        {"NODE_FAIL", "", 1},
        {"COMPLETING", "3:0", 3},
        {"COMPLETING", "", SLURM_ABSENT},
        {"RUNNING", "0:0", SLURM_ABSENT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *state = cases[i].state, *code = cases[i].code;
        SlurmJobRow *rows[] = {
            parse_job(SLURM_SQUEUE, PAIRS("JobID", "5", "NodeList", "n1", "StartTime", "100",
                                          "State", state, "exit_code", code)),
            parse_job(SLURM_SACCT, PAIRS("JobIDRaw", "5", "NodeList", "n1", "Start", "100", "State",
                                         state, "ExitCode", code))};
        for (size_t j = 0; j < G_N_ELEMENTS(rows); j++) {
            g_autoptr(json_t) labels = labels_of_row(rows[j]);
            const json_t *status = json_object_get(labels, "exit_status");
            g_assert_cmpint(status ? json_integer_value(status) : SLURM_ABSENT, ==,
                            cases[i].status);
            g_assert_cmpstr(json_get_string(labels, "state", NULL), ==, state);
            g_assert_true(!json_object_get(labels, "uid") && !json_object_get(labels, "end_s"));
            slurm_job_row_free(rows[j]);
        }
    }
}

static void test_names_are_only_text(void)
{
    g_autoptr(GString) output = g_string_new(NULL);
    print_row(output, SLURM_SACCT,
              PAIRS("JobIDRaw", "1", "JobName", "a|b\n2|\xff", "NodeList", "n1", "Start", "100"));
    print_row(output, SLURM_SACCT, PAIRS("JobName", "no id"));
    print_row(output, SLURM_SACCT, PAIRS("JobIDRaw", "2", "NodeList", "None assigned"));
    g_string_append(output, "3" MARK "cut short");
    g_autoptr(GPtrArray) rows = slurm_rows_parse(SLURM_SACCT, output->str, MARK);
    g_assert_cmpint(rows->len, ==, 2);
    g_autoptr(json_t) labels = labels_of_row(rows->pdata[0]);
    g_assert_cmpstr(json_string_value(json_array_get(json_object_get(labels, "command"), 0)), ==,
                    "a|b\n2|\xef\xbf\xbd");
    const SlurmJobRow *second = rows->pdata[1];
    g_assert_cmpstr(second->id, ==, "2");
    g_assert_null(second->node_list);
}

static void test_node_states(void)
{
    static const struct {
        const char *text;
        SlurmNodeState state;
        gboolean is_drained;
    } cases[] = {
        {"idle", SLURM_NODE_IDLE, FALSE},
        {"MIXED+DRAIN", SLURM_NODE_BUSY, TRUE},
        {"idle+completing", SLURM_NODE_BUSY, FALSE},
        {"idle+powering_down", SLURM_NODE_SUSPENDING, FALSE},
        {"idle+drain+powered_down", SLURM_NODE_ASLEEP, TRUE},
        {"allocated+powered_down", SLURM_NODE_WAKING, FALSE},
        {"allocated+not_responding+powering_up", SLURM_NODE_WAKING, FALSE},
        {"idle+not_responding", SLURM_NODE_DOWN, FALSE},
        {"idle+maintenance+reserved", SLURM_NODE_IDLE, TRUE},
        {"future", SLURM_NODE_UNLISTED, FALSE},
        {"", SLURM_NODE_DOWN, FALSE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) rows = parse_one(SLURM_SINFO, PAIRS("StateComplete", cases[i].text));
        const SlurmNodeRow *row = rows->pdata[0];
        g_assert_cmpint(row->state, ==, cases[i].state);
        g_assert_cmpint(row->is_drained, ==, cases[i].is_drained);
        g_assert_true(!row->is_reserved && row->cpus == SLURM_ABSENT && !row->names[0]);
    }
}

static void test_node_rows(void)
{
    static const struct {
        const char *text;
        int min, max;
    } sizes[] = {{"4", 4, 4}, {"2-1024", 2, 1024}, {"1-infinite", 1, G_MAXINT}, {"", 1, G_MAXINT}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autoptr(GPtrArray) rows =
            parse_one(SLURM_SINFO, PAIRS("NodeList", "n[08-10]", "PartitionName", "main", "CPUs",
                                         "64+", "StateComplete", "down+reserved", "Reason",
                                         "ResumeTimeout reached", "Size", sizes[i].text));
        const SlurmNodeRow *row = rows->pdata[0];
        g_assert_true(row->min_nodes == sizes[i].min && row->max_nodes == sizes[i].max);
        g_assert_cmpint(g_strv_length(row->names), ==, 3);
        g_assert_cmpstr(row->names[1], ==, "n09");
        g_assert_cmpint(row->cpus, ==, 64);
        g_assert_true(row->is_reserved && row->missed_resume_timeout && !row->is_kept_asleep);
    }
}

static void test_the_plan_in_the_comment(void)
{
    const char *comment = "site=1 joulery=tag=a joulery_plan=min=2,max=8,begin=0,tasks=x note";
    JobPlan plan = job_plan_parse(comment);
    g_assert_true(plan.min_nodes == 2 && plan.max_nodes == 8 && plan.begin_unix_s == 0);
    g_assert_true(isnan(plan.n_tasks) && isnan(plan.size) && isnan(plan.limit_s));

    plan.size = 0;
    plan.limit_s = 3600;
    g_autofree char *text = job_plan_format(&plan);
    g_autofree char *updated = admin_comment_set(comment, COMMENT_PLAN, text);
    g_assert_cmpstr(updated, ==,
                    "site=1 joulery=tag=a note joulery_plan=min=2,max=8,begin=0,size=0,limit=3600");
    g_autofree char *options = admin_comment_get(updated, COMMENT_OPTIONS);
    g_assert_cmpstr(options, ==, "tag=a");

    JobPlan none = job_plan_parse(NULL);
    g_autofree char *nothing = job_plan_format(&none);
    g_autofree char *removed = admin_comment_set(updated, COMMENT_PLAN, nothing);
    g_assert_cmpstr(removed, ==, "site=1 joulery=tag=a note");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_a_pending_job);
    ADD_TEST(test_absent_is_never_zero);
    ADD_TEST(test_exit_status_in_every_release);
    ADD_TEST(test_names_are_only_text);
    ADD_TEST(test_node_states);
    ADD_TEST(test_node_rows);
    ADD_TEST(test_the_plan_in_the_comment);
    return g_test_run();
}
