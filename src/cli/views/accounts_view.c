#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/views/cluster_view.h"
#include "model/tariff.h"
#include "runs/store/figures.h"

/* Cost and carbon have columns only where there are rates for them. */
typedef struct {
    TextGrid *grid;
    gboolean has_cost, has_carbon;
} AccountsTable;

static AccountsTable sheet_new(const json_t *accounts, const char *before, const char *after)
{
    const json_t *bill = json_object_get(json_object_get(accounts, "total"), "bill");
    AccountsTable table = {NULL, json_object_get(bill, "cost") != NULL,
                           json_object_get(bill, "carbon_g") != NULL};
    g_autofree char *align = g_strconcat(before, "r", table.has_cost ? "r" : "",
                                         table.has_carbon ? "r" : "", after, NULL);
    table.grid = text_grid_new(g_intern_string(align));
    return table;
}

static void add_energy_headings(const AccountsTable *table, const json_t *accounts)
{
    text_grid_cell(table->grid, "kWh");
    if (table->has_cost)
        text_grid_cell(table->grid, "%s",
                       json_get_string(json_object_get(json_object_get(accounts, "total"), "bill"),
                                       "currency", "COST"));
    if (table->has_carbon)
        text_grid_cell(table->grid, "kg CO2e");
}

/* Small figures keep three digits, and large ones are never given an exponent. */
static void add_figure(TextGrid *grid, double value)
{
    int decimals = 2;
    while (decimals < 9 && value != 0 && ABS(value) * pow(10, decimals) < 100)
        decimals++;
    text_grid_cell(grid, "%.*f", decimals, value);
}

static void add_energy(const AccountsTable *table, const json_t *row)
{
    const json_t *bill = json_object_get(row, "bill");
    add_figure(table->grid, json_get_number(row, "energy_kwh"));
    if (table->has_cost)
        add_figure(table->grid, json_get_number(bill, "cost"));
    if (table->has_carbon)
        add_figure(table->grid, json_get_number(bill, "carbon_g") / 1e3);
}

static void add_saving(const AccountsTable *table, const json_t *row)
{
    if (json_get_number(row, "saved_j") != 0)
        add_figure(table->grid, json_get_number(row, "saved_j") / J_PER_KWH);
    else
        text_grid_cell(table->grid, "%s", "");
}

static void print_jobs(const json_t *accounts, FILE *stream)
{
    AccountsTable table = sheet_new(accounts, "lllllrr", "rl");
    g_autoptr(TextGrid) grid = table.grid;
    for (const char *const *name =
             (const char *[]){"JOB", "USER", "ACCOUNT", "TAG", "STARTED", "TIME", "NODES", NULL};
         *name; name++)
        text_grid_cell(grid, "%s", *name);
    add_energy_headings(&table, accounts);
    text_grid_cell(grid, "SAVED kWh");
    text_grid_cell(grid, "COVERS");
    const json_t *jobs = json_object_get(accounts, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        RunFigures figures = figures_read(job);
        text_grid_cell(grid, "%s",
                       json_get_string(job, "array_id", json_get_string(job, "job_id", "")));
        for (const char *const *key = (const char *[]){"user", "account", "tag", "started", NULL};
             *key; key++)
            text_grid_cell(grid, "%s", json_get_string(job, *key, ""));
        text_grid_cell(grid, "%s", quantity_format(figures.time_s, UNIT_S).text);
        text_grid_cell(grid, "%d", figures.n_nodes);
        add_energy(&table, job);
        add_saving(&table, job);
        text_grid_cell(grid, "%s, %s%s%s", json_get_string(job, "covers", ""),
                       BASIS_NAMES[figures.total.job.basis],
                       json_is_true(json_object_get(job, "is_whole")) ? "" : ", incomplete",
                       strcmp(json_get_string(job, "state", ""), "REQUEUED") ? "" : ", requeued");
    }
    text_grid_print(grid, "", stream);
}

static void print_groups(const json_t *accounts, const char *by, FILE *stream)
{
    AccountsTable table = sheet_new(accounts, "lr", "rl");
    g_autoptr(TextGrid) grid = table.grid;
    g_autofree char *heading = g_ascii_strup(by, -1);
    text_grid_cell(grid, "%s", heading);
    text_grid_cell(grid, "JOBS");
    add_energy_headings(&table, accounts);
    text_grid_cell(grid, "SAVED kWh");
    text_grid_cell(grid, "COVERS");
    const json_t *groups = json_object_get(accounts, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const char *name = json_get_string(group, by, "");
        double estimated =
            json_get_number(group, "estimated_j") / MAX(json_get_number(group, "energy_j"), 1e-9);
        text_grid_cell(grid, "%s", *name ? name : "(none)");
        text_grid_cell(grid, "%.0f", json_get_number(group, "jobs"));
        add_energy(&table, group);
        add_saving(&table, group);
        text_grid_cell(grid, "%s, %.0f%% measured", json_get_string(group, "covers", ""),
                       100 - 100 * estimated);
    }
    text_grid_print(grid, "", stream);
}

static void print_totals(const json_t *accounts, FILE *stream)
{
    static const char *const rows[][2] = {{"jobs", "jobs"},
                                          {"idle", "idle nodes and CPUs"},
                                          {"asleep", "sleeping nodes, estimated"},
                                          {"gaps", "gaps in metering, estimated"},
                                          {"total", "the cluster"}};
    const json_t *cluster = json_object_get(accounts, "cluster"),
                 *total = json_object_get(accounts, "total");
    AccountsTable table = sheet_new(accounts, "l", "");
    g_autoptr(TextGrid) grid = table.grid;
    text_grid_cell(grid, "TOTAL");
    add_energy_headings(&table, accounts);
    for (size_t i = 0; i < (cluster ? G_N_ELEMENTS(rows) : 1); i++) {
        text_grid_cell(grid, "%s", rows[i][1]);
        add_energy(&table, cluster ? json_object_get(cluster, rows[i][0]) : total);
    }
    text_grid_print(grid, "", stream);
    if (json_get_number(total, "saved_j") != 0)
        fprintf(stream, "\nPolicies saved an estimated %.3g kWh.\n",
                json_get_number(total, "saved_j") / J_PER_KWH);
    if (json_get_number(cluster, "running_j") > 0)
        fprintf(stream, "\nRunning jobs have used %.3g kWh more, which is counted when they end.\n",
                json_get_number(cluster, "running_j") / J_PER_KWH);
    if (json_get_number(total, "incomplete_jobs") + json_get_number(total, "unmetered_jobs") > 0)
        fprintf(stream, "\nRecords are incomplete for %.0f of the jobs, and %.0f more have none.\n",
                json_get_number(total, "incomplete_jobs"),
                json_get_number(total, "unmetered_jobs"));
}

void accounts_print(const json_t *accounts, const char *by, FILE *stream)
{
    if (json_array_size(json_object_get(accounts, by ? "groups" : "jobs")) == 0)
        fputs("No such job has ended.\n", stream);
    else if (by)
        print_groups(accounts, by, stream);
    else
        print_jobs(accounts, stream);
    fputc('\n', stream);
    print_totals(accounts, stream);
}
