#include "runs/report/run_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/table/writer.h"
#include "meter/channel.h"
#include "runs/store/summary.h"

static const char *const FIRST_COLUMNS[] = {
    "id",           "started", "tag",    "command",  "exit_status",  "nodes",
    "node_type",    "basis",   "time_s", "energy_j", "job_energy_j", "mean_power_w",
    "peak_power_w", "edp_j_s", "cpu_s",  NULL,
};

/* A row in the spool is its cells so far. Columns are only ever added, so it may just be short. */
struct RunTable {
    json_t *columns;
    FILE *spool;
};

RunTable *run_table_new(GError **error)
{
    FILE *spool = tmpfile();
    if (!spool) {
        error_system(error, "cannot make a temporary file");
        return NULL;
    }
    RunTable *table = g_new(RunTable, 1);
    *table = (RunTable){json_object(), spool};
    for (const char *const *name = FIRST_COLUMNS; *name; name++)
        json_object_set(table->columns, *name, json_null());
    return table;
}

void run_table_free(RunTable *table)
{
    json_decref(table->columns);
    fclose(table->spool);
    g_free(table);
}

/* A name that is taken gets the prefix. */
static void add_members(json_t *row, const char *prefix, json_t *members)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (members, name, value) {
        gboolean is_taken =
            json_object_get(row, name) && !json_equal(json_object_get(row, name), value);
        g_autofree char *own =
            g_strconcat(is_taken || g_strv_contains(FIRST_COLUMNS, name) ? prefix : "", name, NULL);
        json_object_set(row, own, value);
    }
}

static void add_energies(json_t *row, const RunFigures *figures)
{
    for (Component component = 0; component < N_COMPONENTS; component++) {
        g_autofree char *column = g_strconcat(COMPONENT_NAMES[component], "_j", NULL);
        json_object_set_new(row, column, json_real(figures->components[component].job.value_j));
    }
}

static void add_numbers(json_t *row, json_t *figures)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (figures, name, value) {
        if (json_is_number(value) && !g_str_equal(name, "coverage"))
            json_object_set(row, name, value);
    }
}

void run_table_add(RunTable *table, const json_t *summary)
{
    g_autoptr(json_t) row = json_object();
    for (const char *const *name = FIRST_COLUMNS; *name; name++)
        json_object_set(row, *name, json_object_get(summary, *name));
    g_autofree char *command = summary_command_line(summary, G_MAXINT);
    json_object_set_new(row, "command", json_string(command));
    json_object_set_new(
        row, "nodes", json_integer((json_int_t)json_array_size(json_object_get(summary, "nodes"))));
    RunFigures figures = figures_read(summary);
    add_energies(row, &figures);
    add_numbers(row, json_object_get(summary, "activity"));
    add_numbers(row, json_object_get(summary, "counters"));
    add_numbers(row, json_object_get(json_object_get(summary, "counters"), "events"));
    add_members(row, "bill_", json_object_get(summary, "bill"));
    add_members(row, "param_", json_object_get(summary, "params"));
    add_members(row, "env_", json_object_get(summary, "environment"));

    /* These come last, since scripts may count the columns before them. */
    json_object_set_new(row, "job_mean_power_w", json_real(figures_job_power_w(&figures)));
    json_object_set_new(row, "job_low_j", json_real(figures.total.job.low_j));
    json_object_set_new(row, "job_high_j", json_real(figures.total.job.high_j));

    json_object_update_missing(table->columns, row);
    fprintf(table->spool, "%zu ", json_object_size(table->columns));
    table_write_members(&(TableWriter){table->spool}, table->columns, row);
    fputc('\0', table->spool);
}

gboolean run_table_write(RunTable *table, FILE *stream, GError **error)
{
    if (ferror(table->spool) || fseek(table->spool, 0, SEEK_SET) != 0)
        return error_system(error, "cannot write a temporary file");
    table_write_keys(&(TableWriter){stream}, table->columns);
    char *line = NULL, *cells = NULL;
    for (size_t room = 0; getdelim(&line, &room, '\0', table->spool) > 0;) {
        size_t n_cells = strtoul(line, &cells, 10);
        fwrite(cells + 1, 1, strlen(cells + 1) - 1, stream);
        for (; n_cells < json_object_size(table->columns); n_cells++)
            fputc(',', stream);
        fputc('\n', stream);
    }
    free(line);
    return TRUE;
}
