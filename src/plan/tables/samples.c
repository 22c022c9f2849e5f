#include "plan/tables/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "plan/tags/scope.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define MOST_STORED_RUNS 1000 /* of one tag */

/* A run that puts another number of ranks on each node is not of the same scaling curve. */
typedef struct {
    ScalingSample *sample;
    PassPoint point;
    double width; /* ranks or threads on a node; 0 if that is not known */
} ScalingRun;

typedef struct {
    GPtrArray *samples;
    GHashTable *by_name;
    GArray *runs;
    gboolean is_typed; /* its names were, so their letter case is free */
} Collection;

static void sample_free(gpointer data)
{
    ScalingSample *sample = data;
    g_free(sample->app);
    g_free(sample->input);
    g_free(sample->machine);
    g_array_unref(sample->points);
    g_free(sample);
}

static Collection collection_new(void)
{
    return (Collection){.samples = g_ptr_array_new_with_free_func(sample_free),
                        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .runs = g_array_new(FALSE, FALSE, sizeof(ScalingRun))};
}

static void collection_clear(Collection *collection)
{
    g_ptr_array_unref(collection->samples);
    g_hash_table_unref(collection->by_name);
    g_array_unref(collection->runs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Collection, collection_clear)

static void collect(Collection *collection, const char *app, const char *input, const char *machine,
                    ScalingRun run)
{
    g_autofree char *written = g_strjoin("\n", app, input, machine, NULL);
    g_autofree char *name = collection->is_typed ? text_folded(written) : g_strdup(written);
    if (!(run.sample = g_hash_table_lookup(collection->by_name, name))) {
        run.sample = g_new(ScalingSample, 1);
        *run.sample = (ScalingSample){.app = g_strdup(app),
                                      .input = g_strdup(input),
                                      .machine = g_strdup(machine),
                                      .points = g_array_new(FALSE, FALSE, sizeof(PassPoint))};
        g_ptr_array_add(collection->samples, run.sample);
        g_hash_table_insert(collection->by_name, g_steal_pointer(&name), run.sample);
    }
    run.sample->n_read++;
    g_array_append_val(collection->runs, run);
}

static int by_sample_and_width(const void *a, const void *b)
{
    const ScalingRun *x = a, *y = b;
    return x->sample != y->sample ? (x->sample > y->sample ? 1 : -1)
                                  : (x->width > y->width) - (x->width < y->width);
}

/* Each sample keeps only the runs with its most common number of ranks on a node. In a tie, the
 * larger number wins. */
static GPtrArray *collection_finish(Collection *collection)
{
    g_array_sort(collection->runs, by_sample_and_width);
    const ScalingRun *runs = (ScalingRun *)collection->runs->data;
    for (guint from = 0, to = 0; from < collection->runs->len; from = to) {
        while (to < collection->runs->len && by_sample_and_width(&runs[from], &runs[to]) == 0)
            to++;
        GArray *points = runs[from].sample->points;
        if (to - from < points->len)
            continue;
        g_array_set_size(points, 0);
        for (guint i = from; i < to; i++)
            g_array_append_val(points, runs[i].point);
    }
    return g_ptr_array_ref(collection->samples);
}

enum {
    TIME,
    NODES,
    MHZ,
    CAP,
    POWER,
    RANKS,
    APP,
    INPUT,
    MACHINE,
    ACCESSES,
    N_COLUMNS = ACCESSES + PASS_N_LEVELS,
};

static const char *const COLUMNS[] = {
    "time_s|time|runtime|elapsed",
    "nodes|nnodes",
    "mhz|freq|frequency",
    "cap_w|cap",
    "power_w|power",
    "ranks|ntasks",
    "app|application|tag",
    "input|suite",
    "machine|node_type",
    "l1_accesses",
    "l2_accesses",
    "l3_accesses",
    "mem_accesses",
    NULL,
};

/* 0 for a missing cell. */
static double checked(Table *table, int column, double value)
{
    if (value < 0 || value > 1e30)
        table_reject(table, column, "is negative, or too large to be true");
    return isnan(value) ? 0 : value;
}

static ScalingRun read_row(Table *table, const int *at)
{
    double nodes = at[NODES] < 0 ? 1 : table_number(table, at[NODES]);
    if (!(nodes >= 1 && nodes <= 1e9))
        table_reject(table, at[NODES], "must be from 1 to a billion");
    PassPoint point = {
        .nodes = nodes,
        .mhz = checked(table, at[MHZ], table_quantity(table, at[MHZ], UNIT_MHZ, "MHz")),
        .cap_w = checked(table, at[CAP], table_quantity(table, at[CAP], UNIT_W, "W")),
        .time_s = checked(table, at[TIME], table_quantity(table, at[TIME], UNIT_S, "s")),
        .power_w = checked(table, at[POWER], table_quantity(table, at[POWER], UNIT_W, "W")) / nodes,
    };
    if (point.time_s < 1e-9)
        table_reject(table, at[TIME], "must be above zero");
    for (int level = 0; level < PASS_N_LEVELS; level++) {
        int column = at[ACCESSES + level];
        point.accesses[level] = checked(table, column, table_number(table, column)) / nodes;
    }
    return (ScalingRun){NULL, point,
                        checked(table, at[RANKS], table_number(table, at[RANKS])) / nodes};
}

GPtrArray *samples_from_table(const char *path, TableOptions options, GError **error)
{
    options.columns = COLUMNS;
    options.row_limit = SAMPLES_ROW_LIMIT;
    g_autoptr(Table) table = table_open(path, &options, error);
    int at[N_COLUMNS];
    if (!table || !table_require(table, COLUMNS[TIME], &at[TIME], error))
        return NULL;
    for (int column = 0; column < N_COLUMNS; column++)
        at[column] = table_column(table, COLUMNS[column]);
    if (at[NODES] < 0 && at[MHZ] < 0 && at[CAP] < 0) {
        error_input(error, "%s has none of the columns nodes, mhz and cap_w", table_name(table));
        return NULL;
    }

    g_auto(Collection) collection = collection_new();
    collection.is_typed = TRUE;
    while (table_next(table)) {
        if (!table_is_missing(table, at[TIME]))
            collect(&collection, table_text(table, at[APP]), table_text(table, at[INPUT]),
                    table_text(table, at[MACHINE]), read_row(table, at));
    }
    if (!table_finish(table, error))
        return NULL;
    if (collection.runs->len > 0)
        return collection_finish(&collection);
    error_input(error, "%s has no row with a time", table_name(table));
    return NULL;
}

static double effective(const json_t *summary, Control control)
{
    const json_t *settings = json_object_get(summary, "settings");
    return json_get_number(json_object_get(settings, CONTROLS[control].key), "effective");
}

/* From a size such as "8 ranks, 4 threads each" or "16 CPUs". */
static double width_of(const char *size, double nodes)
{
    const char *comma = strchr(size, ',');
    return g_ascii_strtod(size, NULL) * (comma ? g_ascii_strtod(comma + 1, NULL) : 1) / nodes;
}

/* The time is 0 if the run failed, or had any setting besides a clock and a CPU cap. */
static ScalingRun run_of(const json_t *summary, double sockets)
{
    g_auto(TagScope) scope = tag_scope_of_run(summary);
    TagRun tag_run = tag_scope_run(&scope, summary);
    double nodes = (double)json_array_size(json_object_get(summary, "nodes"));
    double units = tag_run.work > 0 ? tag_run.work : 1;
    PassPoint point = {.nodes = nodes,
                       .mhz = effective(summary, CONTROL_FREQ),
                       .cap_w = effective(summary, CONTROL_CPU_CAP) * sockets,
                       .time_s = tag_run.run.time_s / units};
    size_t n_known = (point.mhz > 0) + (point.cap_w > 0);
    if (tag_run.has_failed || tag_run.hit_limit ||
        json_object_size(json_object_get(summary, "settings")) > n_known)
        return (ScalingRun){0};

    Energy cpu = figures_read(summary).components[COMPONENT_CPU].node;
    if (cpu.basis == BASIS_MEASURED)
        point.power_w = cpu.value_j / tag_run.run.time_s / nodes;
    point.accesses[PASS_MEMORY] =
        json_get_number(json_object_get(summary, "counters"), "mem_accesses") / nodes / units;
    return (ScalingRun){NULL, point, width_of(scope.size, nodes)};
}

/* The clock of a run that set none: the default that a policy saw, or else what was measured. */
static double own_mhz(const json_t *summary)
{
    const json_t *policy = json_object_get(summary, "policy");
    return g_str_equal(json_get_string(policy, "control", ""), CONTROLS[CONTROL_FREQ].name)
               ? json_get_number(policy, "default")
               : json_get_number(json_object_get(summary, "activity"), "cpu_mhz");
}

static void collect_tag(Collection *collection, const char *store, const char *tag)
{
    g_auto(GStrv) folders = store_tagged_runs(store, tag, MOST_STORED_RUNS);
    g_autofree double *own = g_new(double, g_strv_length(folders) + 1);
    guint first = collection->runs->len;
    gboolean has_set_clock = FALSE;
    for (char **folder = folders; *folder; folder++) {
        g_autoptr(json_t) records = summary_load_records(*folder, NULL);
        g_autoptr(json_t) summary = records ? summary_merge(records) : NULL;
        const json_t *machine = json_object_get(json_array_get(records, 0), "machine");
        ScalingRun run = summary ? run_of(summary, MAX(json_get_number(machine, "sockets"), 1))
                                 : (ScalingRun){0};
        if (run.point.time_s == 0)
            continue;
        has_set_clock |= run.point.mhz > 0;
        own[collection->runs->len - first] = own_mhz(summary);
        collect(collection, tag, json_object_get(summary, "work") ? "per unit of work" : "",
                json_get_string(summary, "node_type", ""), run);
    }
    for (guint i = first; has_set_clock && i < collection->runs->len; i++) {
        PassPoint *point = &g_array_index(collection->runs, ScalingRun, i).point;
        point->mhz = point->mhz > 0 || point->cap_w > 0 ? point->mhz : own[i - first];
    }
}

GPtrArray *samples_from_store(const char *store, char *const *tags, GError **error)
{
    g_auto(Collection) collection = collection_new();
    g_auto(GStrv) all = tags ? NULL : store_list_tags(store);
    for (char *const *tag = tags ? tags : all; *tag; tag++) {
        guint before = collection.runs->len;
        collect_tag(&collection, store, *tag);
        if (tags && collection.runs->len == before) {
            error_input(error, "no run tagged '%s' has succeeded in %s (see 'joulery tags')", *tag,
                        store);
            return NULL;
        }
    }
    if (collection.runs->len > 0)
        return collection_finish(&collection);
    error_input(error,
                "no tagged run has succeeded in %s: use 'joulery run --tag', or give a table",
                store);
    return NULL;
}
