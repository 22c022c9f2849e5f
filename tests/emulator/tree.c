#include "tree.h"

#include <fnmatch.h>

static Node root = {.path = "", .inode = 1};
static guint64 last_inode = 1;

static Node *walk(const char *path, gboolean create)
{
    Node *node = &root;
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; node && *name; name++) {
        if (!**name)
            continue;
        Node *folder = node->target ? node->target : node;
        node = folder->children ? g_hash_table_lookup(folder->children, *name) : NULL;
        if (node || !create)
            continue;
        if (!folder->children)
            folder->children = g_hash_table_new(g_str_hash, g_str_equal);
        node = g_new0(Node, 1);
        node->inode = ++last_inode;
        node->path = g_strconcat(folder->path, "/", *name, NULL);
        g_hash_table_insert(folder->children, g_strdup(*name), node);
    }
    return node;
}

Node *tree_find(const char *path)
{
    return walk(path, FALSE);
}

static void set_loaded(Node *node, gboolean is_loaded)
{
    if (is_loaded && node->is_unloaded) {
        node->inode = ++last_inode;
        if (node->on_load)
            node->on_load(node->file.data);
    }
    node->is_unloaded = !is_loaded;
}

static gboolean set_matches_loaded(Node *node, const char *pattern, gboolean is_loaded)
{
    gboolean matches = !pattern || fnmatch(pattern, node->path, FNM_PATHNAME) == 0;
    if (matches)
        set_loaded(node, is_loaded);
    if (matches && pattern && node->target)
        set_matches_loaded(node->target, NULL, is_loaded);
    if (!node->children)
        return matches;
    gboolean has_match = matches;
    GHashTableIter children;
    g_hash_table_iter_init(&children, node->children);
    for (void *child; g_hash_table_iter_next(&children, NULL, &child);)
        has_match |= set_matches_loaded(child, matches ? NULL : pattern, is_loaded);
    return has_match;
}

gboolean tree_set_loaded(const char *pattern, gboolean is_loaded)
{
    return set_matches_loaded(&root, pattern, is_loaded);
}

/* Declares `node`, at the path that the enclosing function's variable arguments spell. */
#define NODE_AT(node, format)                                                                      \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    g_autofree char *path = g_strdup_vprintf(format, args);                                        \
    va_end(args);                                                                                  \
    Node *const node = walk(path, TRUE) /* NOLINT(bugprone-macro-parentheses) */

File *tree_file(const char *format, ...)
{
    NODE_AT(node, format);
    return &node->file;
}

void tree_folder(const char *format, ...)
{
    NODE_AT(node, format);
    if (!node->children)
        node->children = g_hash_table_new(g_str_hash, g_str_equal);
}

void tree_link(const char *target, const char *format, ...)
{
    NODE_AT(node, format);
    tree_folder("%s", target);
    node->target = tree_find(target);
}

static int show_line(void *text, GString *out)
{
    g_string_printf(out, "%s\n", (const char *)text);
    return 0;
}

void tree_text(const char *text, const char *format, ...)
{
    if (!text)
        return;
    NODE_AT(node, format);
    node->file = (File){0444, show_line, .data = g_strdup(text)};
}

void tree_number(guint64 number, const char *format, ...)
{
    NODE_AT(node, format);
    node->file = (File){0444, show_line, .data = g_strdup_printf("%" G_GUINT64_FORMAT, number)};
}
