#include "runs/store/merge.h"

#include "base/flag.h"
#include "base/hostlist.h"
#include "profile/merge.h"
#include "runs/store/workload.h"

/* Beyond this many messages with one code, the rest are counted and not listed. */
#define FLAGS_PER_CODE 8

/* Beyond this many runs with one message, they are counted and not named. */
#define MOST_NAMED_RUNS 2

RunFigures *merge_read_figures(const json_t *parts)
{
    RunFigures *figures = g_new(RunFigures, json_array_size(parts));
    for (size_t i = 0; i < json_array_size(parts); i++)
        figures[i] = figures_read(json_array_get(parts, i));
    return figures;
}

RunFigures merge_figures(const RunFigures *parts, size_t n, MergeKind kind)
{
    RunFigures merged = figures_absent();
    merged.exit_status = 0;
    merged.is_complete = TRUE;
    for (size_t i = 0; i < n; i++) {
        figures_add(&merged, &parts[i], kind == MERGE_RUNS ? 1.0 / (double)n : 1);
        if (!figures_have_failed(&merged) && parts[i].exit_status != 0)
            merged.exit_status = parts[i].exit_status;
        merged.is_complete &= parts[i].is_complete;
    }
    /* A summary always has a total. Before any reading, nothing has been counted yet. */
    if (!energy_is_known(merged.total.node))
        merged.total = energy_figures_new((Energy){.basis = BASIS_ESTIMATED}, 0, "");
    figures_sum_components(&merged);
    figures_drop_narrow_ranges(&merged);
    return merged;
}

/* `names` has the nodes' names or the runs' ids as its keys. */
static char *name_parts(json_t *names, size_t n_parts, MergeKind kind)
{
    if (kind == MERGE_RUNS && json_object_size(names) > MOST_NAMED_RUNS)
        return g_strdup_printf("%zu of %zu runs", json_object_size(names), n_parts);
    g_autoptr(json_t) joined = json_join_keys(names, ", ");
    g_auto(GStrv) list = g_strsplit(json_string_value(joined), ", ", -1);
    return kind == MERGE_NODES ? hostlist_compress(list) : g_strdup(json_string_value(joined));
}

static json_t *member_or_new_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

/* {CODE: {MESSAGE: {PART: flag}}}, in the order of first appearance. */
static json_t *group_flags(const json_t *parts, MergeKind kind)
{
    json_t *by_code = json_object(), *flag = NULL;
    const json_t *part = NULL;
    size_t i = 0, j = 0;
    json_array_foreach (parts, i, part) {
        const char *name = json_get_string(part, kind == MERGE_NODES ? "node" : "id", "");
        json_array_foreach (json_object_get(part, "flags"), j, flag) {
            json_t *by_message = member_or_new_object(by_code, flag_name(flag));
            json_object_set(member_or_new_object(by_message, flag_message(flag)), name, flag);
        }
    }
    return by_code;
}

static void add_flags_of_code(json_t *flags, json_t *by_message, size_t n_parts, MergeKind kind)
{
    g_autoptr(json_t) unlisted = json_object();
    const json_t *flag = NULL;
    const char *message = NULL;
    json_t *names = NULL;
    size_t count = 0;
    json_object_foreach (by_message, message, names) {
        flag = json_object_iter_value(json_object_iter(names));
        if (++count > FLAGS_PER_CODE) {
            json_object_update(unlisted, names);
            continue;
        }
        g_autofree char *where = n_parts > 1 ? name_parts(names, n_parts, kind) : NULL;
        flag_add_like(flags, flag, "%s%s%s", where ? where : "", where ? ": " : "", message);
    }
    if (count > FLAGS_PER_CODE) {
        g_autofree char *where = name_parts(unlisted, n_parts, kind);
        flag_add_like(flags, flag, "and %zu more like these, in %s", count - FLAGS_PER_CODE, where);
    }
}

json_t *merge_flags(const json_t *parts, MergeKind kind)
{
    g_autoptr(json_t) by_code = group_flags(parts, kind);
    json_t *flags = json_array(), *by_message = NULL;
    const char *code = NULL;
    json_object_foreach (by_code, code, by_message)
        add_flags_of_code(flags, by_message, json_array_size(parts), kind);
    return flags;
}

json_t *merge_common_member(const json_t *parts, const char *key)
{
    json_t *first = json_object_get(json_array_get(parts, 0), key);
    for (size_t i = 1; i < json_array_size(parts); i++) {
        if (!json_equal(json_object_get(json_array_get(parts, i), key), first))
            return NULL;
    }
    return first;
}

void merge_details(json_t *summary, const RunFigures *figures, const json_t *parts, MergeKind kind)
{
    RegionTotals totals = {figures->total.job.value_j, figures->time_s,
                           figures_have(figures, COMPONENT_CPU) &&
                               figures->components[COMPONENT_CPU].node.basis != BASIS_MEASURED};
    if (kind == MERGE_NODES) {
        workload_merge(summary, figures, parts, 1);
        regions_merge_nodes(summary, &totals, parts);
    } else {
        workload_merge(summary, figures, parts, 1.0 / (double)json_array_size(parts));
        regions_merge_runs(summary, &totals, parts);
    }
}
