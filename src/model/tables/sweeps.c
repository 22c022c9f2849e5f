#include "model/tables/sweeps.h"

#include "base/error.h"
#include "base/text.h"

#define SETTING_LIMIT 500

enum {
    APP,
    CLOCK,
    CAP,
    TIME,
    POWER,
    ENERGY,
    CYCLES,
    INSTRUCTIONS,
    ACCESSES,
    N_COLUMNS,
};

static const char *const COLUMNS[] = {"app|application", "mhz|frequency|freq",
                                      "cap_w|cap",       "time_s|time|runtime",
                                      "power_w|power",   "energy_j|energy",
                                      "cycles",          "instr|instructions",
                                      "mem_accesses",    NULL};

void sweep_table_free(SweepTable *table)
{
    g_ptr_array_unref(table->apps);
    g_ptr_array_unref(table->sweeps);
    g_free(table);
}

static double positive(Table *table, int column, Unit unit, const char *symbol)
{
    double value = table_quantity(table, column, unit, symbol);
    if (!(value > 0 && value < 1e18))
        table_reject(table, column, "must be a number above zero, and below 1e18");
    return value;
}

static double count(Table *table, int column)
{
    double value = table_number(table, column);
    if (value < 0)
        table_reject(table, column, "is negative");
    return value > 0 ? value : 0;
}

static Observation read_run(Table *table, const int *at, SettingKind kind)
{
    Observation run = {
        .setting = kind == SETTING_CLOCK ? positive(table, at[CLOCK], UNIT_MHZ, "MHz")
                                         : positive(table, at[CAP], UNIT_W, "W"),
        .time_s = positive(table, at[TIME], UNIT_S, "s"),
        .cycles = count(table, at[CYCLES]),
        .instructions = count(table, at[INSTRUCTIONS]),
        .memory_accesses = count(table, at[ACCESSES]),
    };
    run.power_w = at[POWER] >= 0 ? positive(table, at[POWER], UNIT_W, "W")
                                 : positive(table, at[ENERGY], UNIT_J, "J") / run.time_s;
    return run;
}

static gboolean find_columns(Table *table, int *at, GError **error)
{
    for (int column = 0; column < N_COLUMNS; column++)
        at[column] = table_column(table, COLUMNS[column]);
    if (!table_require(table, COLUMNS[APP], &at[APP], error) ||
        !table_require(table, COLUMNS[TIME], &at[TIME], error) ||
        (at[ENERGY] < 0 && !table_require(table, COLUMNS[POWER], &at[POWER], error)))
        return FALSE;
    return (at[CLOCK] < 0) != (at[CAP] < 0) ||
           error_input(error, "%s needs a column mhz or a column cap_w, and not both",
                       table_name(table));
}

static Sweep *sweep_named(SweepTable *table, GHashTable *by_name, const char *app)
{
    Sweep *sweep = g_hash_table_lookup(by_name, app);
    if (sweep)
        return sweep;
    char *key = text_folded(app);
    if (!(sweep = g_hash_table_lookup(by_name, key))) {
        g_ptr_array_add(table->apps, g_strdup(app));
        g_ptr_array_add(table->sweeps, sweep = sweep_new());
    }
    g_hash_table_insert(by_name, key, sweep);
    g_hash_table_insert(by_name, g_strdup(app), sweep);
    return sweep;
}

SweepTable *sweep_table_read(const char *path, TableOptions options, GArray *settings,
                             GError **error)
{
    options.columns = COLUMNS;
    options.row_limit = TABLE_ROW_LIMIT;
    g_autoptr(Table) table = table_open(path, &options, error);
    int at[N_COLUMNS];
    if (!table || !find_columns(table, at, error))
        return NULL;

    g_autoptr(SweepTable) result = g_new(SweepTable, 1);
    *result = (SweepTable){at[CLOCK] >= 0 ? SETTING_CLOCK : SETTING_CAP,
                           g_ptr_array_new_with_free_func(g_free),
                           g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (table_next(table)) {
        Observation run = read_run(table, at, result->kind);
        const char *app = table_text(table, at[APP]);
        g_array_append_val(sweep_named(result, by_name, app), run);
        settings_insert(settings, run.setting);
        if (!*app)
            table_reject(table, at[APP], "must name the application");
        if (settings->len > SETTING_LIMIT)
            table_reject(table, -1, "past the limit of %d settings", SETTING_LIMIT);
    }
    if (!table_finish(table, error) ||
        (result->apps->len == 0 && !error_input(error, "%s has no rows", table_name(table))))
        return NULL;
    return g_steal_pointer(&result);
}
