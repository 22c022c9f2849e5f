/* Summaries of stored runs: finding their records, and caching the merge. */
#include <string.h>

#include "base/error.h"
#include "base/flag.h"
#include "runs/store/record.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

/* Raise this whenever summary_merge changes its result, so that cached summaries are made again. */
#define MERGE_REVISION 2

static json_t *load_labels(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, LABELS_STEM ".json", NULL);
    return json_load_file(path, 0, NULL);
}

static json_t *load_records(const char *folder, char *const *stems, json_t *labels, GError **error)
{
    g_autoptr(json_t) records = json_array();
    g_autoptr(json_t) damage = json_array();
    g_autoptr(GError) last_error = NULL;
    for (char *const *stem = stems; *stem; stem++) {
        g_autoptr(GError) cause = NULL;
        if (json_array_append_new(records, record_load(folder, *stem, &cause)) == 0)
            continue;
        flag_add(damage, FLAG_INCOMPLETE, "%s; that node is left out", cause->message);
        g_clear_error(&last_error);
        last_error = g_steal_pointer(&cause);
    }
    for (size_t i = 0; labels && i < json_array_size(records); i++)
        json_object_update(json_array_get(records, i), labels);
    if (json_array_size(records) > 0) {
        json_array_extend(json_object_get(json_array_get(records, 0), "flags"), damage);
        return g_steal_pointer(&records);
    }
    if (last_error)
        g_propagate_error(error, g_steal_pointer(&last_error));
    else
        error_input(error, "%s holds no node's record", folder);
    return NULL;
}

json_t *summary_load_records(const char *folder, GError **error)
{
    g_auto(GStrv) stems = store_list_nodes(folder);
    g_autoptr(json_t) labels = load_labels(folder);
    return load_records(folder, stems, labels, error);
}

/* A complete record never changes, so the cache holds until the nodes or the labels change. */
static json_t *load_merged(const char *folder, GError **error)
{
    g_auto(GStrv) stems = store_list_nodes(folder);
    g_autoptr(json_t) labels = load_labels(folder);
    g_autoptr(json_t) key =
        json_pack("[sioO*]", JOULERY_VERSION, MERGE_REVISION, json_texts(stems), labels);
    g_autofree char *path = g_build_filename(folder, "summary.json", NULL);
    gboolean is_worth_caching = g_strv_length(stems) > 1;

    g_autoptr(json_t) cached = is_worth_caching ? json_load_file(path, 0, NULL) : NULL;
    if (json_equal(json_object_get(cached, "merged_from"), key)) {
        json_object_del(cached, "merged_from");
        return g_steal_pointer(&cached);
    }

    g_autoptr(json_t) records = load_records(folder, stems, labels, error);
    json_t *summary = records ? summary_merge(records) : NULL;
    if (is_worth_caching && figures_read(summary).is_complete) {
        json_object_set(summary, "merged_from", key);
        json_save(summary, path, NULL);
        json_object_del(summary, "merged_from");
    }
    return summary;
}

json_t *summary_load(const char *folder, GError **error)
{
    json_t *summary = load_merged(folder, error);
    g_autofree char *path = g_build_filename(folder, ADDITIONS_FILE, NULL);
    g_autoptr(json_t) job = summary ? json_load_file(path, 0, NULL) : NULL;
    if (json_get_number(job, "format") == 1) {
        json_object_set(summary, "phases", json_object_get(job, "phases"));
        json_array_extend(json_object_get(summary, "flags"), json_object_get(job, "flags"));
        if (json_object_update(json_object_get(summary, "params"), json_object_get(job, "params")))
            json_object_set(summary, "params", json_object_get(job, "params"));
    }
    return summary;
}

/* Most runs have another tag, and searching their text takes a fraction of parsing it. */
static gboolean may_have_tag(const char *folder, const char *tag)
{
    if (tag[strspn(tag, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " -_.")])
        return TRUE; /* JSON could spell it in several ways */
    g_autofree char *quoted = g_strconcat("\"", tag, "\"", NULL);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
        if (g_str_has_suffix(name, ".json") &&
            (!g_file_get_contents(path, &text, NULL, NULL) || strstr(text, quoted)))
            return TRUE;
    }
    return FALSE;
}

json_t *summary_load_tagged(const char *folder, const char *tag, GError **error)
{
    g_autoptr(json_t) summary =
        !tag || may_have_tag(folder, tag) ? summary_load(folder, error) : NULL;
    return !tag || g_strcmp0(json_get_string(summary, "tag", NULL), tag) == 0
               ? g_steal_pointer(&summary)
               : NULL;
}
