#include "runs/store/coverage.h"

#include <string.h>

#include "base/flag.h"
#include "base/hostlist.h"
#include "runs/store/figures.h"

static char *list_hosts(GPtrArray *names)
{
    g_ptr_array_add(names, NULL);
    return hostlist_compress((GStrv)names->pdata);
}

static void flag_unfinished(const json_t *records, json_t *flags)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    size_t i = 0;
    const json_t *record = NULL;
    json_array_foreach (records, i, record) {
        if (!figures_read(record).is_complete)
            g_ptr_array_add(nodes, (gpointer)json_get_string(record, "node", ""));
    }
    if (nodes->len == 0)
        return;
    g_autofree char *list = list_hosts(nodes);
    flag_add(flags, FLAG_INCOMPLETE,
             "the meter on %s is still running or was killed; the figures are those so far", list);
}

/* How many ranks of the launch were elsewhere than on a measured node. */
static int count_unseen_ranks(const json_t *records, gboolean by_node)
{
    g_autoptr(json_t) by_name = json_object();
    double world_size = 0, n_seen = 0;
    size_t i = 0;
    const json_t *record = NULL;
    json_array_foreach (records, i, record) {
        const json_t *launch = json_object_get(record, "launch");
        const char *node = json_get_string(record, "node", "");
        double before = json_get_number(by_name, node);
        double local_size = by_node ? json_get_number(launch, "local_size") : 0;
        double now = local_size > 0
                         ? local_size
                         : before + (double)json_array_size(json_object_get(launch, "ranks"));
        json_object_set_new(by_name, node, json_real(now));
        n_seen += now - before;
        world_size = MAX(world_size, json_get_number(launch, "world_size"));
    }
    return (int)MAX(0, world_size - n_seen);
}

gboolean coverage_lacks_ranks(const json_t *records)
{
    return count_unseen_ranks(records, FALSE) > 0;
}

static void flag_unmeasured(const json_t *records, json_t *flags)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    const char *previous_list = "", *launcher = NULL;
    size_t i = 0;
    const json_t *record = NULL;
    json_array_foreach (records, i, record)
        g_hash_table_add(known, g_strdup(json_get_string(record, "node", "")));

    json_array_foreach (records, i, record) {
        const char *list = json_get_string(record, "expected_nodes", "");
        launcher = json_get_string(record, "remote_launcher", launcher);
        g_auto(GStrv) names = g_strcmp0(list, previous_list) ? hostlist_expand(list, NULL) : NULL;
        previous_list = list;
        for (char **name = names; name && *name; name++) {
            if (g_hash_table_contains(known, *name))
                continue;
            char *copy = g_strdup(*name);
            g_hash_table_add(known, copy);
            g_ptr_array_add(missing, copy);
        }
    }

    const char *advice = "put 'joulery run' after the launcher, with a store that all nodes share";
    int n_unseen = count_unseen_ranks(records, TRUE);
    if (missing->len > 0 && json_object_get(json_array_get(records, 0), "uid")) {
        g_autofree char *list = list_hosts(missing);
        flag_add(flags, FLAG_NODES_MISSING,
                 "no record has come from %s, so the figures leave it out", list);
    } else if (missing->len > 0) {
        g_autofree char *list = list_hosts(missing);
        flag_add(flags, FLAG_NODES_MISSING, "the job could reach %s, which nobody measured; %s",
                 list, advice);
    } else if (launcher) {
        flag_add(flags, FLAG_NODES_MISSING,
                 "%s started work on other nodes, which nobody measured; %s", launcher, advice);
    } else if (n_unseen > 0 && !*previous_list && !flag_is_set(flags, FLAG_INCOMPLETE)) {
        flag_add(flags, FLAG_NODES_MISSING, "%d of the job's ranks ran where nobody measured; %s",
                 n_unseen, advice);
    }
}

/* A source is HOST:/PATH or //HOST/PATH, and a node is known by its name without the domain. */
static gboolean is_server_metered(const json_t *records, const char *source)
{
    const char *host = source + strspn(source, "/");
    g_autofree char *name = g_strndup(host, strcspn(host, ".:/"));
    for (size_t i = 0; i < json_array_size(records); i++) {
        if (g_ascii_strcasecmp(json_get_string(json_array_get(records, i), "node", ""), name) == 0)
            return TRUE;
    }
    return FALSE;
}

static void flag_file_servers(const json_t *records, json_t *flags)
{
    g_autoptr(json_t) sources = json_object();
    size_t i = 0, j = 0;
    const json_t *record = NULL, *system = NULL;
    json_array_foreach (records, i, record) {
        json_array_foreach (json_object_get(record, "network_file_systems"), j, system) {
            const char *source = json_get_string(system, "source", "");
            if (!json_object_get(sources, source))
                json_object_set_new(sources, source,
                                    json_boolean(is_server_metered(records, source)));
        }
    }
    const char *source = NULL;
    const json_t *is_metered = NULL;
    json_object_foreach (sources, source, is_metered) {
        if (json_is_false(is_metered))
            flag_add(flags, FLAG_STORAGE_UNMETERED,
                     "the job used the network file system %s, whose energy nobody metered; run "
                     "'joulery record' on its server, and merge the two runs",
                     source);
    }
}

void coverage_flag(const json_t *records, json_t *flags)
{
    flag_unfinished(records, flags);
    flag_unmeasured(records, flags);
    flag_file_servers(records, flags);
}
