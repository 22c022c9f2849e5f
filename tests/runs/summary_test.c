/* A run's figures, and how nodes and repeats are merged. */
#include "base/flag.h"
#include "check.h"
#include "plan/tags/scope.h"
#include "runs/store/summary.h"

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *document = json_loads(quoted, 0, NULL);
    g_assert_nonnull(document);
    return document;
}

/* A node that drew 100 W for 10 s, of which a quarter was the job's, with further members. */
static json_t *record_of(const char *node, const char *members)
{
    json_t *record = parse(
        "{'format': 1, 'id': 'a', 'complete': true, 'exit_status': 0, 'flags': [], 'time_s': 10,"
        " 'node_type': 'xeon', 'energy_j': 1000, 'range_j': [800, 1600], 'profile_w': [100],"
        " 'components': {'cpu': {'energy_j': 1000, 'job_energy_j': 250, 'range_j': [800, 1600],"
        "                        'basis': 'estimated', 'source': 'model'}}}");
    g_autoptr(json_t) more = parse(members);
    json_object_update(record, more);
    json_object_set_new(record, "node", json_string(node));
    return record;
}

static json_t *merge_two(const char *first, const char *second)
{
    g_autoptr(json_t) records = json_pack("[oo]", record_of("n1", first), record_of("n2", second));
    return summary_merge(records);
}

static json_t *run_of(const char *members)
{
    g_autoptr(json_t) records = json_pack("[o]", record_of("n1", "{}")), more = parse(members);
    json_t *summary = summary_merge(records);
    json_object_update(summary, more);
    return summary;
}

static void assert_member(const json_t *object, const char *key, const char *expected)
{
    g_autoptr(json_t) wanted = parse(expected);
    g_autofree char *found = json_dumps(json_object_get(object, key), JSON_SORT_KEYS);
    g_autofree char *text = json_dumps(wanted, JSON_SORT_KEYS);
    g_assert_cmpstr(found, ==, text);
}

static void test_the_jobs_figures_are_apart_from_the_nodes(void)
{
    g_autoptr(json_t) summary = merge_two("{}", "{}");
    RunFigures figures = figures_read(summary);
    assert_close(figures_node_power_w(&figures), 200, 1e-9);
    assert_close(figures_job_power_w(&figures), 50, 1e-9);
    assert_member(summary, "range_j", "[1600.0, 3200.0]");
    assert_member(summary, "job_range_j", "[400.0, 800.0]");
}

static void test_the_jobs_range_weighs_each_node_by_its_share(void)
{
    g_autoptr(json_t) summary =
        merge_two("{}", "{'range_j': [1000, 1000], 'components': {'cpu': {'energy_j': 1000,"
                        " 'job_energy_j': 1000, 'basis': 'measured', 'source': 'rapl'}}}");
    assert_member(summary, "job_range_j", "[1200.0, 1400.0]");
    RunFigures figures = figures_read(summary);
    g_assert_cmpint(figures.total.job.basis, ==, BASIS_MIXED);
    g_assert_cmpstr(figures.components[COMPONENT_CPU].source, ==, "model+rapl");
}

static void test_absent_is_not_zero(void)
{
    g_autoptr(json_t) runs = json_pack("[oo]", run_of("{'exit_status': null}"), run_of("{}"));
    g_autoptr(json_t) mean = summary_mean(runs);
    RunFigures figures = figures_read(mean);
    g_assert_null(json_object_get(mean, "cpu_s"));
    g_assert_true(isnan(figures.cpu_s));
    g_assert_true(isnan(figures.components[COMPONENT_GPU].job.value_j));
    g_assert_true(json_is_null(json_object_get(mean, "exit_status")));
    g_assert_false(energy_is_known(figures_read(NULL).total.job));
}

static void test_figures_survive_writing_and_reading(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 200; trial++) {
        RunFigures figures = figures_absent();
        double sum_j = 0;
        for (Component component = 0; component < N_COMPONENTS; component++) {
            double value_j = g_rand_int_range(random, 0, 1000);
            Energy node = {.value_j = value_j,
                           .low_j = value_j * g_rand_double(random),
                           .high_j = value_j * g_rand_double_range(random, 1, 3),
                           .basis = g_rand_int_range(random, BASIS_MEASURED, N_BASES)};
            if (component != COMPONENT_CPU && g_rand_boolean(random))
                continue;
            figures.components[component] = energy_figures_new(node, value_j / 4, "rapl");
            sum_j += value_j;
        }
        figures.time_s = g_rand_int_range(random, 0, 3);
        figures_sum_components(&figures);

        g_autoptr(json_t) first = json_object(), second = json_object();
        figures_write(&figures, first);
        RunFigures again = figures_read(first);
        figures_write(&again, second);
        g_assert_true(json_equal(first, second));
        g_assert_cmpfloat(again.total.node.value_j, ==, sum_j);
        g_assert_cmpfloat(again.total.job.low_j, <=, sum_j / 4);
        g_assert_cmpfloat(again.total.job.high_j, >=, sum_j / 4);
    }
}

static gboolean teaches_its_tag(const json_t *summary)
{
    g_auto(TagScope) scope = tag_scope_of_run(summary);
    return !tag_scope_run(&scope, summary).has_failed;
}

static void test_unlike_nodes_teach_no_type(void)
{
    g_autoptr(json_t) alike = merge_two("{}", "{}");
    g_assert_true(teaches_its_tag(alike));
    g_assert_null(json_object_get(alike, "node_groups"));

    g_autoptr(json_t) summary = merge_two("{}", "{'node_type': 'epyc'}");
    g_assert_cmpstr(json_get_string(summary, "node_type", NULL), ==, "xeon + epyc");
    assert_member(
        summary, "node_groups",
        "[{'node_type': 'xeon', 'nodes': ['n1']}, {'node_type': 'epyc', 'nodes': ['n2']}]");
    g_assert_false(teaches_its_tag(summary));
}

static void test_one_nodes_settings_are_not_the_runs(void)
{
    const char *slow = "{'settings': {'freq_mhz': {'requested': 1800, 'effective': 1800}}}";
    g_autoptr(json_t) both = merge_two(slow, slow), one = merge_two(slow, "{}");
    g_assert_nonnull(json_object_get(both, "settings"));
    g_assert_true(teaches_its_tag(both));
    g_assert_null(json_object_get(one, "settings"));
    g_assert_cmpuint(json_array_size(json_object_get(one, "node_groups")), ==, 2);
    g_assert_false(teaches_its_tag(one));
}

static void test_a_flag_names_every_node_that_has_it(void)
{
    g_autoptr(json_t) records = json_array();
    for (int i = 1; i <= 100; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        json_t *record = record_of(name, "{}");
        flag_add(json_object_get(record, "flags"), FLAG_SENSOR_DENIED, "cannot read RAPL");
        if (i > 90)
            flag_add(json_object_get(record, "flags"), FLAG_COUNTER_RESET, "restarted at %d s", i);
        json_array_append_new(records, record);
    }
    g_autoptr(json_t) summary = summary_merge(records);
    const json_t *flags = json_object_get(summary, "flags");
    g_assert_cmpuint(json_array_size(flags), ==, 10);
    g_assert_cmpstr(flag_message(json_array_get(flags, 0)), ==, "n[1-100]: cannot read RAPL");
    g_assert_cmpstr(flag_message(json_array_get(flags, 1)), ==, "n91: restarted at 91 s");
    g_assert_cmpstr(flag_message(json_array_get(flags, 9)), ==,
                    "and 2 more like these, in n[99-100]");
    g_assert_cmpint(flag_code(json_array_get(flags, 9)), ==, FLAG_COUNTER_RESET);
}

static void test_a_region_is_split_by_time_if_it_is_on_any_node(void)
{
    const char *fitted = "{'regions': [{'name': 'solve', 'kind': 'user', 'energy_j': 5}]}";
    const char *timed =
        "{'regions': [{'name': 'solve', 'kind': 'user', 'energy_j': 7, 'split': 'time'}]}";
    g_autoptr(json_t) first = merge_two(timed, fitted), second = merge_two(fitted, timed);
    const char *rows = "[{'name': 'solve', 'kind': 'user', 'energy_j': 12.0, 'split': 'time'}]";
    assert_member(first, "regions", rows);
    assert_member(second, "regions", rows);
}

static void test_a_mean_is_not_its_last_run(void)
{
    g_autoptr(json_t) runs = json_pack(
        "[oo]",
        run_of("{'params': {'mappers': 4, 'input': 'a'}, 'exit_status': 3, 'profile_w': [50, 150],"
               " 'settings': {'freq_mhz': {'requested': 1800}}, 'tag': 'sort',"
               " 'phases': [{'name': 'map', 'time_s': 2, 'energy_j': 100, 'power_w': 50},"
               "            {'name': 'sort', 'time_s': 4, 'energy_j': 40, 'power_w': 10}]}"),
        run_of("{'params': {'mappers': 8, 'input': 'a'}, 'tag': 'sort',"
               " 'settings': {'freq_mhz': {'requested': 2400}},"
               " 'phases': [{'name': 'map', 'time_s': 6, 'energy_j': 140, 'power_w': 23}]}"));
    g_autoptr(json_t) mean = summary_mean(runs);
    assert_member(mean, "params", "{'input': 'a'}");
    assert_member(mean, "phases",
                  "[{'name': 'map', 'time_s': 4.0, 'energy_j': 120.0, 'power_w': 30.0},"
                  " {'name': 'sort', 'time_s': 2.0, 'energy_j': 20.0, 'power_w': 10.0}]");
    assert_member(mean, "profile_w", "[75.0, 125.0]");
    g_assert_null(json_object_get(mean, "settings"));
    g_assert_cmpstr(json_get_string(mean, "tag", NULL), ==, "sort");
    g_assert_cmpint(figures_read(mean).exit_status, ==, 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_the_jobs_figures_are_apart_from_the_nodes);
    ADD_TEST(test_the_jobs_range_weighs_each_node_by_its_share);
    ADD_TEST(test_absent_is_not_zero);
    ADD_TEST(test_figures_survive_writing_and_reading);
    ADD_TEST(test_unlike_nodes_teach_no_type);
    ADD_TEST(test_one_nodes_settings_are_not_the_runs);
    ADD_TEST(test_a_flag_names_every_node_that_has_it);
    ADD_TEST(test_a_region_is_split_by_time_if_it_is_on_any_node);
    ADD_TEST(test_a_mean_is_not_its_last_run);
    return g_test_run();
}
