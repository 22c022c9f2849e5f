#include "plan/tables/option_table.h"

#include <math.h>

#include "base/error.h"

#define ROW_LIMIT 20000000

enum {
    JOB,
    RUNNING,
    NODES,
    POWER,
    VALUE,
    N_COLUMNS
};

static const char *const COLUMNS[] = {"job|job_id",    "running", "nodes",
                                      "power_w|power", "value",   NULL};

void option_table_free(OptionTable *table)
{
    g_ptr_array_unref(table->names);
    g_array_unref(table->jobs);
    g_array_unref(table->options);
    g_free(table);
}

static gboolean read_running(Table *table, int column)
{
    static const char *const WORDS[] = {"0",   "1",   "",       "x",      "false", "true",
                                        "no",  "yes", "n",      "y",      "0.0",   "1.0",
                                        "0,0", "1,0", "queued", "running"};
    for (size_t i = 0; i < G_N_ELEMENTS(WORDS); i++) {
        if (g_ascii_strcasecmp(table_text(table, column), WORDS[i]) == 0)
            return i % 2 == 1;
    }
    table_reject(table, column, "must be 1 for a running job or 0 for a queued one");
    return FALSE;
}

static Option read_option(Table *table, const int *at)
{
    double nodes = table_number(table, at[NODES]);
    gboolean is_whole = nodes >= 0 && nodes <= 1e9 && nodes == floor(nodes);
    Option option = {is_whole ? (int)nodes : 0, table_quantity(table, at[POWER], UNIT_W, "W"),
                     table_number(table, at[VALUE])};
    if (!is_whole)
        table_reject(table, at[NODES], "must be a whole number from 0 to a billion");
    if (!(option.power_w >= 0 && option.power_w <= 1e12))
        table_reject(table, at[POWER], "must be from 0 W to a terawatt");
    if (!(fabs(option.value) <= 1e100))
        table_reject(table, at[VALUE], "must be a number of at most 1e100");
    return option;
}

/* Brings each job's options together, in the order of their rows. */
static void gather(OptionTable *result, const GArray *rows, const GArray *owners)
{
    AllocationJob *jobs = (AllocationJob *)result->jobs->data;
    for (int i = 0, first = 0; i < (int)result->jobs->len; i++) {
        jobs[i].first = first;
        first += jobs[i].n_options;
        jobs[i].n_options = 0;
    }
    g_array_set_size(result->options, rows->len);
    for (guint row = 0; row < rows->len; row++) {
        AllocationJob *entry = &jobs[g_array_index(owners, guint, row)];
        g_array_index(result->options, Option, entry->first + entry->n_options++) =
            g_array_index(rows, Option, row);
    }
}

OptionTable *option_table_read(const char *path, TableOptions reading, GError **error)
{
    reading.columns = COLUMNS;
    reading.row_limit = ROW_LIMIT;
    g_autoptr(Table) table = table_open(path, &reading, error);
    int at[N_COLUMNS];
    for (int column = 0; column < N_COLUMNS; column++) {
        if (!table || !table_require(table, COLUMNS[column], &at[column], error))
            return NULL;
    }

    g_autoptr(OptionTable) result = g_new(OptionTable, 1);
    *result = (OptionTable){g_ptr_array_new_with_free_func(g_free),
                            g_array_new(FALSE, FALSE, sizeof(AllocationJob)),
                            g_array_new(FALSE, FALSE, sizeof(Option))};
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Option));
    g_autoptr(GArray) owners = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    while (table_next(table)) {
        const char *name = table_text(table, at[JOB]);
        AllocationJob first = {.is_required = read_running(table, at[RUNNING])};
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
        if (!number) {
            g_ptr_array_add(result->names, g_strdup(name));
            g_array_append_val(result->jobs, first);
            number = result->names->len;
            g_hash_table_insert(numbers, result->names->pdata[number - 1],
                                GUINT_TO_POINTER(number));
        }
        guint owner = number - 1;
        AllocationJob *entry = &g_array_index(result->jobs, AllocationJob, owner);
        Option option = read_option(table, at);
        entry->n_options++;
        g_array_append_val(rows, option);
        g_array_append_val(owners, owner);
        if (!*name)
            table_reject(table, at[JOB], "must name the job");
        if (entry->is_required != first.is_required)
            table_reject(table, at[RUNNING], "differs from the earlier rows of job %s", name);
    }
    if (!table_finish(table, error))
        return NULL;
    gather(result, rows, owners);
    return g_steal_pointer(&result);
}
