/* joulery allocate: one decision of the planner, from a table of options. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "plan/tables/option_table.h"

static const Usage USAGE = {
    .name = "allocate",
    .operands = "OPTIONS.csv",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Chooses at most one option for each job, within the nodes and the budget, for the\n"
        "highest total value, and proves how close that is to the best. The table has a row for\n"
        "each option, with the columns job, running, nodes, power_w (the option's total) and\n"
        "value. A running job must get one of its options.",
    .examples = "  joulery allocate options.csv --nodes 48000 --budget 4.75MW\n",
};

static gboolean parse_limits(AllocationProblem *problem, const char *budget, const char *gap,
                             GError **error)
{
    if (problem->nodes < 0 || !budget)
        return error_input(error, "allocate needs --nodes N and --budget W, neither below zero");
    if (problem->work_limit < 0)
        return error_input(error, "--work-limit cannot be negative");
    if (!quantity_parse("--budget", budget, UNIT_W, &problem->budget_w, error) ||
        !quantity_parse("--gap", gap ? gap : "0.01%", UNIT_PERCENT, &problem->gap, error))
        return FALSE;
    problem->gap /= 100;
    return TRUE;
}

static void explain_failure(const AllocationProblem *problem, const OptionTable *table,
                            AllocationStatus status, GError **error)
{
    double nodes = 0, power_w = 0;
    for (int i = 0; i < problem->n_jobs; i++) {
        const AllocationJob *entry = &problem->jobs[i];
        if (!entry->is_required)
            continue;
        double least_nodes = INFINITY, least_w = INFINITY;
        gboolean fits = FALSE;
        for (int k = 0; k < entry->n_options; k++) {
            const Option *option = &problem->options[entry->first + k];
            least_nodes = MIN(least_nodes, option->nodes);
            least_w = MIN(least_w, option->power_w);
            fits |= option->nodes <= problem->nodes && option->power_w <= problem->budget_w;
        }
        if (!fits) {
            error_input(error, "infeasible: no option of running job %s fits %d nodes and %.10g W",
                        (char *)table->names->pdata[i], problem->nodes, problem->budget_w);
            return;
        }
        nodes += least_nodes;
        power_w += least_w;
    }
    error_input(error,
                "%s: the running jobs need at least %.0f nodes and at least %.10g W, and no choice "
                "%s both %d nodes and %.10g W",
                status == ALLOCATION_INFEASIBLE ? "infeasible" : "undecided", nodes, power_w,
                status == ALLOCATION_INFEASIBLE ? "fits" : "was found that fits", problem->nodes,
                problem->budget_w);
}

static json_t *list_choices(const AllocationProblem *problem, const OptionTable *table)
{
    json_t *choices = json_array();
    for (int i = 0; i < problem->n_jobs; i++) {
        const AllocationJob *entry = &problem->jobs[i];
        if (entry->choice == ALLOCATE_NONE)
            continue;
        const Option *option = &problem->options[entry->first + entry->choice];
        json_array_append_new(
            choices, json_pack("{so si sf sf}", "job", json_text(table->names->pdata[i]), "nodes",
                               option->nodes, "power_w", option->power_w, "value", option->value));
    }
    return choices;
}

static void print_answer(const json_t *choices, const AllocationProblem *problem,
                         AllocationResult answer)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrrr");
    text_grid_row(grid, "job", "nodes", "power", "value");
    double nodes = 0, power_w = 0;
    for (size_t i = 0; i < json_array_size(choices); i++) {
        const json_t *choice = json_array_get(choices, i);
        nodes += json_get_number(choice, "nodes");
        power_w += json_get_number(choice, "power_w");
        text_grid_cell(grid, "%s", json_get_string(choice, "job", ""));
        text_grid_cell(grid, "%.0f", json_get_number(choice, "nodes"));
        text_grid_cell(grid, "%.8g W", json_get_number(choice, "power_w"));
        text_grid_cell(grid, "%.6g", json_get_number(choice, "value"));
    }
    text_grid_print(grid, "", stdout);
    printf("\n%zu of %d jobs, on %.0f of %d nodes and %.10g of %.10g W\n"
           "value %.10g; no choice gives more than %.10g\n",
           json_array_size(choices), problem->n_jobs, nodes, problem->nodes, power_w,
           problem->budget_w, answer.value, answer.bound);
}

int main(int argc, char **argv)
{
    g_autofree char *budget = NULL, *gap = NULL;
    gboolean json = FALSE;
    TableOptions reading = {0};
    AllocationProblem problem = {.nodes = -1, .work_limit = 30000000};
    const GOptionEntry entries[] = {
        {"nodes", 0, 0, G_OPTION_ARG_INT, &problem.nodes, "The nodes that there are", "N"},
        {"budget", 0, 0, G_OPTION_ARG_FILENAME, &budget, "The power that there is", "W"},
        {"gap", 0, 0, G_OPTION_ARG_FILENAME, &gap,
         "Stop once the value is proven to be this close to the best (default: 0.01%)", "P%"},
        {"work-limit", 0, 0, G_OPTION_ARG_INT64, &problem.work_limit,
         "Or after trying so many partial answers (default: 30000000, a few seconds)", "N"},
        TABLE_OPTION_DECIMAL(&reading),
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(OptionTable) table = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !parse_limits(&problem, budget, gap, &error) ||
        !(table = option_table_read(argv[1], reading, &error)))
        return cli_fail(error);
    problem.options = (Option *)table->options->data;
    problem.jobs = (AllocationJob *)table->jobs->data;
    problem.n_jobs = (int)table->jobs->len;

    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    AllocationResult answer = allocate(&problem);
    double solve_s = ns_to_s(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    if (isnan(answer.value)) {
        explain_failure(&problem, table, answer.status, &error);
        return cli_fail(error);
    }
    if (answer.status == ALLOCATION_LIMITED)
        cli_warn("the work limit was reached before the gap was proven; the bound still holds");
    g_autoptr(json_t) choices = list_choices(&problem, table);
    if (!json) {
        print_answer(choices, &problem, answer);
        return cli_done();
    }
    g_autoptr(json_t) document =
        json_pack("{sf sf sb sf sO}", "value", answer.value, "bound", answer.bound, "gap_proven",
                  answer.status == ALLOCATION_PROVEN, "solve_s", solve_s, "choices", choices);
    return cli_print_json(document);
}
