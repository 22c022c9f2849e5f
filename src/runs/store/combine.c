#include "runs/store/combine.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/error.h"
#include "runs/store/record.h"
#include "runs/store/store.h"

typedef struct {
    const char *folder;
    char *stem;
    json_t *record;
    const char *node;
    double start_s, end_s;
} Piece;

static void piece_clear(gpointer piece)
{
    g_free(((Piece *)piece)->stem);
    json_decref(((Piece *)piece)->record);
}

static gboolean add_piece(GArray *pieces, const char *folder, const char *stem, GError **error)
{
    json_t *record = record_load(folder, stem, error);
    if (!record)
        return FALSE;
    double start_s = json_get_number(record, "start_unix_us") / 1e6;
    Piece piece = {.folder = folder,
                   .stem = g_strdup(stem),
                   .record = record,
                   .node = json_get_string(record, "node", ""),
                   .start_s = start_s,
                   .end_s = start_s + fmax(figures_read(record).time_s, 0)};
    g_array_append_val(pieces, piece);
    for (guint i = 0; i + 1 < pieces->len; i++) {
        const Piece *other = &g_array_index(pieces, Piece, i);
        if (g_str_equal(other->node, piece.node) && other->start_s < piece.end_s &&
            piece.start_s < other->end_s)
            return error_input(error, "%s and %s both metered %s at the same time; leave one out",
                               other->folder, folder, piece.node);
    }
    return TRUE;
}

static int compare_starts(gconstpointer a, gconstpointer b)
{
    double left = ((const Piece *)a)->start_s, right = ((const Piece *)b)->start_s;
    return (left > right) - (left < right);
}

static gboolean copy_file(const char *from, const char *to, GError **error)
{
    int input = open(from, O_RDONLY | O_CLOEXEC);
    int output = input < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t n = -1;
    while (output >= 0 && (n = sendfile(output, input, NULL, 1 << 30)) > 0)
        continue;
    gboolean is_copied =
        (n == 0 && close(output) == 0) || error_system(error, "cannot copy %s", from);
    if (n != 0 && output >= 0)
        close(output);
    if (input >= 0)
        close(input);
    return is_copied;
}

/* The record comes last, so that no reader finds it without its trace. */
static gboolean copy_piece(const Piece *piece, const char *folder, const char *stem, GError **error)
{
    g_autoptr(GDir) files = g_dir_open(piece->folder, 0, error);
    size_t length = strlen(piece->stem);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        if (strncmp(name, piece->stem, length) != 0 || name[length] != '.' ||
            g_str_equal(name + length, ".json"))
            continue;
        g_autofree char *from = g_build_filename(piece->folder, name, NULL);
        g_autofree char *to = g_strconcat(folder, "/", stem, name + length, NULL);
        if (!copy_file(from, to, error))
            return FALSE;
    }
    g_autofree char *path = g_strconcat(folder, "/", stem, ".json", NULL);
    json_object_set_new(piece->record, "id", json_string(strrchr(folder, '/') + 1));
    return files && json_save(piece->record, path, error);
}

char *combine_runs(const char *store, char *const *folders, GError **error)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_array_set_clear_func(pieces, piece_clear);
    for (char *const *folder = folders; *folder; folder++) {
        g_auto(GStrv) stems = store_list_nodes(*folder);
        if (!stems[0]) {
            error_input(error, "%s holds no node's record", *folder);
            return NULL;
        }
        for (char **stem = stems; *stem; stem++) {
            if (!add_piece(pieces, *folder, *stem, error))
                return NULL;
        }
    }
    g_autoptr(json_t) command =
        json_incref(json_object_get(g_array_index(pieces, Piece, 0).record, "command"));
    g_array_sort(pieces, compare_starts);

    g_autofree char *folder = store_create_run(store, g_get_real_time(), error);
    g_autoptr(json_t) counts = json_object();
    for (guint i = 0; folder && i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        g_autofree char *node = g_strndup(piece->stem, strcspn(piece->stem, "~"));
        int number = (int)json_get_number(counts, node) + 1;
        json_object_set_new(counts, node, json_integer(number));
        g_autofree char *stem =
            number == 1 ? g_strdup(node) : g_strdup_printf("%s~%d", node, number);
        json_object_set(piece->record, "command", command);
        if (!copy_piece(piece, folder, stem, error))
            return NULL;
    }
    return g_steal_pointer(&folder);
}
