#include "runs/report/topology.h"

#include <string.h>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/table/table.h"

#define RACK_COLUMN "rack|racks"
#define NODE_COLUMN "node|nodes|host|hosts|hostname|server"

static gboolean add_rack(GHashTable *racks, const char *rack, const char *list, GError **error)
{
    g_auto(GStrv) nodes = hostlist_expand(list, error);
    /* A node may hang on several switches. The first is taken for its rack. */
    for (char **node = nodes; node && *node; node++) {
        if (!g_hash_table_contains(racks, *node))
            g_hash_table_insert(racks, g_strdup(*node), (char *)g_intern_string(rack));
    }
    return nodes &&
           (g_hash_table_size(racks) <= HOSTLIST_MAX ||
            error_input(error, "the racks hold more than the limit of %d nodes", HOSTLIST_MAX));
}

static gboolean read_table(GHashTable *racks, Lines *lines, GError **error)
{
    TableOptions options = {.columns = (const char *const[]){RACK_COLUMN, NODE_COLUMN, NULL}};
    g_autoptr(Table) table = table_from_lines(lines, &options, error);
    int rack = 0, node = 0;
    if (!table || !table_require(table, RACK_COLUMN, &rack, error) ||
        !table_require(table, NODE_COLUMN, &node, error))
        return FALSE;
    while (table_next(table)) {
        if (table_is_missing(table, rack))
            table_reject(table, rack, "names no rack");
        else if (!add_rack(racks, table_text(table, rack), table_text(table, node), error))
            return FALSE;
    }
    return table_finish(table, error);
}

static gboolean read_lines(GHashTable *racks, Lines *lines, GError **error)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^(?|(?:switch|block)name=(\\S+).*?\\snodes=(\\S+)|([^=:]+?)\\s*:\\s*(.+))",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    GError *failure = NULL;
    for (char *line; !failure && (line = lines_next(lines, &(size_t){0}, &failure));) {
        *strchrnul(line, '#') = '\0';
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(pattern, g_strstrip(line), 0, &match)) {
            g_autofree char *rack = g_match_info_fetch(match, 1),
                            *list = g_match_info_fetch(match, 2);
            add_rack(racks, rack, list, &failure);
        } else if (*line && !strchr(line, '=')) {
            error_input(&failure, "write it like 'rack1: n[01-16]'");
        }
    }
    if (failure)
        g_propagate_prefixed_error(error, failure, "%s, line %ld: ", lines_name(lines),
                                   lines_number(lines));
    return !failure;
}

GHashTable *topology_read(const char *path, GError **error)
{
    g_autoptr(GHashTable) racks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *slurm_conf = g_getenv("SLURM_CONF");
    g_autofree char *folder = g_path_get_dirname(slurm_conf ? slurm_conf : "/etc/slurm/");
    g_autofree char *slurms = g_build_filename(folder, "topology.conf", NULL);
    if (!path && !g_file_test(slurms, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&racks);

    g_autoptr(Lines) lines = lines_open(path ? path : slurms, error);
    if (!lines)
        return NULL;
    gboolean is_table = g_regex_match_simple(
        "^(?=.*\\b(" RACK_COLUMN ")\\b)(?=.*\\b(" NODE_COLUMN ")\\b)[^#=:\\n]*$",
        lines_ahead(lines, &(gboolean){0}), G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    gboolean is_read = is_table ? read_table(racks, g_steal_pointer(&lines), error)
                                : read_lines(racks, lines, error);
    return is_read ? g_steal_pointer(&racks) : NULL;
}
