#include "runs/report/hierarchy.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "runs/report/topology.h"
#include "runs/store/record.h"

const char *const LEVEL_NAMES[] = {"cluster", "rack", "server", "package", "cpucore"};

typedef struct {
    const StoredRun *run;
    const Selection *selection;
    Level level;
    GHashTable *racks;
    GPtrArray *groups;
    GHashTable *by_key;
} Builder;

static void group_free(gpointer data)
{
    SeriesGroup *group = data;
    g_array_unref(group->parts);
    g_array_unref(group->series_list);
    g_free(group);
}

static gboolean is_within(const char *name, const char *outer)
{
    size_t length = strlen(outer);
    return strncmp(name, outer, length) == 0 && (!name[length] || name[length] == '/');
}

/* A package is its own channel or, lacking one, the counted channels within it. */
gboolean series_has_channel(const PowerSeries *series, const GArray *channels, guint index)
{
    const Channel *channel = channel_at(channels, index);
    return strcmp(channel->part, series->part) == 0 ||
           (channel->role == ROLE_COUNTED && is_within(channel->part, series->part));
}

static gboolean wants(const Builder *builder, Level level, const char *name, const char *rack)
{
    const char *item = builder->selection->item;
    if (builder->selection->is_recursive ? level < builder->level : level != builder->level)
        return FALSE;
    return !item || is_within(name, item) || g_strcmp0(rack, item) == 0 ||
           strcmp(item, LEVEL_NAMES[LEVEL_CLUSTER]) == 0;
}

static void add_series(Builder *builder, size_t part, const char *owner, PowerSeries series)
{
    const char *key = channel_text("%d %s", MIN(series.level, LEVEL_SERVER), owner);
    SeriesGroup *group = g_hash_table_lookup(builder->by_key, key);
    if (!group) {
        group = g_new(SeriesGroup, 1);
        *group = (SeriesGroup){.name = g_intern_string(owner),
                               .parts = g_array_new(FALSE, FALSE, sizeof part),
                               .series_list = g_array_new(FALSE, FALSE, sizeof series)};
        g_ptr_array_add(builder->groups, group);
        g_hash_table_insert(builder->by_key, (gpointer)key, group);
    }
    if (group->parts->len == 0 ||
        g_array_index(group->parts, size_t, group->parts->len - 1) != part)
        g_array_append_val(group->parts, part);
    group->time_s = MAX(group->time_s, stored_run_end_s(builder->run, part));

    series.name = g_intern_string(series.name);
    for (guint i = 0; i < group->series_list->len; i++) {
        PowerSeries *sum = &g_array_index(group->series_list, PowerSeries, i);
        if (sum->name == series.name && sum->component == series.component) {
            sum->energy_j += series.energy_j;
            sum->job_energy_j += series.job_energy_j;
            sum->basis = basis_combine(sum->basis, series.basis);
            return;
        }
    }
    g_array_append_val(group->series_list, series);
}

static void add_components(Builder *builder, size_t part, Level level, const char *name)
{
    RunFigures figures = figures_read(json_array_get(builder->run->records, part));
    for (Component component = 0; component < N_COMPONENTS; component++) {
        const EnergyFigures *own = &figures.components[component];
        if (figures_have(&figures, component))
            add_series(builder, part, name,
                       (PowerSeries){.level = level,
                                     .name = name,
                                     .component = component,
                                     .part = NULL,
                                     .basis = own->node.basis,
                                     .energy_j = own->node.value_j,
                                     .job_energy_j = own->job.value_j});
    }
}

/* "cpu/0" and "dram/0" are of a package, and "cpu/0/core3" is a core. Else the name is NULL. */
static PowerSeries series_of(const char *node, const Channel *channel)
{
    g_auto(GStrv) path = g_strsplit(channel->part, "/", -1);
    guint depth = g_strv_length(path);
    PowerSeries series = {
        .level = LEVEL_PACKAGE, .name = NULL, .component = channel->component, .job_energy_j = NAN};
    if (channel->component > COMPONENT_DRAM || depth < 2 || !g_ascii_isdigit(*path[1]))
        return series;
    if (depth == 3 && g_str_has_prefix(path[2], "core") && g_ascii_isdigit(path[2][4])) {
        series.level = LEVEL_CORE;
        series.name = channel_text("%s/package%s/%s", node, path[1], path[2]);
        series.part = channel->part;
    } else if (depth == 2 || channel->role == ROLE_COUNTED) {
        series.name = channel_text("%s/package%s", node, path[1]);
        series.part = channel_text("%s/%s", path[0], path[1]);
    }
    return series;
}

static gboolean add_pieces(Builder *builder, size_t part, const char *rack, GError **error)
{
    const json_t *record = json_array_get(builder->run->records, part);
    const char *node = stored_run_node(builder->run, part);
    g_autoptr(GArray) channels = record_channels(record);
    gboolean has_level =
        builder->level <= LEVEL_SERVER || !wants(builder, builder->level, node, rack);
    for (guint i = 0; i < channels->len; i++) {
        Energy energy = energy_read(json_array_get(json_object_get(record, "channels"), i));
        PowerSeries series = series_of(node, channel_at(channels, i));
        series.basis = energy.basis;
        series.energy_j = energy.value_j;
        if (!series.name || !energy_is_known(energy) || energy.basis == BASIS_ESTIMATED ||
            !wants(builder, series.level, series.name, rack))
            continue;
        add_series(builder, part, node, series);
        has_level |= series.level == builder->level;
    }
    return has_level ||
           error_input(error,
                       "no sensor on %s measured the level '%s' in this run (see 'joulery "
                       "sensors', or use -l server)",
                       node, LEVEL_NAMES[builder->level]);
}

static gboolean add_part(Builder *builder, size_t part, Level level, GError **error)
{
    const char *node = stored_run_node(builder->run, part);
    const char *rack = g_hash_table_lookup(builder->racks, node);
    const char *name = level == LEVEL_CLUSTER ? LEVEL_NAMES[level]
                       : level == LEVEL_RACK  ? rack
                                              : node;
    if (!name && builder->level == LEVEL_RACK)
        return error_input(error, "no rack is known for %s (name a file with --topology)", node);
    if (name && wants(builder, level, name, level == LEVEL_SERVER ? rack : NULL))
        add_components(builder, part, level, name);
    gboolean goes_deeper = builder->level > LEVEL_SERVER || builder->selection->is_recursive;
    return level < LEVEL_SERVER || !goes_deeper || add_pieces(builder, part, rack, error);
}

static gboolean is_rack_named(G_GNUC_UNUSED gpointer node, gpointer rack, gpointer name)
{
    return strcmp(rack, name) == 0;
}

/* Without -l, the level is that of the item. */
static gboolean choose_level(Builder *builder, GError **error)
{
    const char *name = builder->selection->level;
    char *item = builder->selection->item;
    builder->level = !item                                                    ? LEVEL_SERVER
                     : strcmp(item, LEVEL_NAMES[LEVEL_CLUSTER]) == 0          ? LEVEL_CLUSTER
                     : g_hash_table_find(builder->racks, is_rack_named, item) ? LEVEL_RACK
                     : strstr(item, "/core")                                  ? LEVEL_CORE
                     : strstr(item, "/package")                               ? LEVEL_PACKAGE
                                                                              : LEVEL_SERVER;
    if (!name)
        return TRUE;
    name = g_ascii_strcasecmp(name, "node") == 0   ? "server"
           : g_ascii_strcasecmp(name, "core") == 0 ? "cpucore"
                                                   : name;
    for (builder->level = 0; builder->level < N_LEVELS; builder->level++) {
        if (g_ascii_strcasecmp(name, LEVEL_NAMES[builder->level]) == 0)
            return TRUE;
    }
    return error_input(error, "--level: '%s' is not cluster, rack, server, package or cpucore",
                       name);
}

GPtrArray *hierarchy_select(const StoredRun *run, const Selection *selection, GError **error)
{
    g_autoptr(GHashTable) racks = topology_read(selection->topology, error);
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    Builder builder = {
        .run = run, .selection = selection, .racks = racks, .groups = groups, .by_key = by_key};
    if (!racks || !choose_level(&builder, error))
        return NULL;
    for (Level level = LEVEL_CLUSTER; level <= LEVEL_SERVER; level++) {
        for (size_t part = 0; part < run->n_parts; part++) {
            if (!add_part(&builder, part, level, error))
                return NULL;
        }
    }
    if (groups->len > 0)
        return g_steal_pointer(&groups);
    error_input(error,
                "this run has nothing at the level '%s' in '%s' (see 'joulery export -s -r')",
                LEVEL_NAMES[builder.level], selection->item ? selection->item : "any node");
    return NULL;
}
