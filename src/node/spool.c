#include "node/spool.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/boot_id.h"
#include "base/flag.h"
#include "base/quantity.h"
#include "runs/store/record.h"
#include "runs/store/store.h"

static char *file_in(const char *folder, const char *suffix)
{
    g_auto(GStrv) stems = store_list_nodes(folder);
    return g_strconcat(folder, "/", stems[0] ? stems[0] : "", suffix, NULL);
}

static json_t *load(const char *folder)
{
    g_auto(GStrv) stems = store_list_nodes(folder);
    return stems[0] ? record_load(folder, stems[0], NULL) : NULL;
}

json_t *spool_recover(const char *spool)
{
    json_t *unfinished = json_array();
    g_autoptr(StoreWalk) walk = store_walk_new(spool);
    for (const char *folder; (folder = store_walk_next(walk));) {
        g_autoptr(json_t) record = load(folder);
        if (!record || figures_read(record).is_complete)
            continue;
        QuantityText when = quantity_format(fmax(figures_read(record).time_s, 0), UNIT_S);
        gboolean is_this_boot = strcmp(json_get_string(record, "boot_id", ""), boot_id()) == 0;
        if (is_this_boot) {
            flag_add(json_object_get(record, "flags"), FLAG_SAMPLING_GAP,
                     "jouleryd stopped %s into the job, and nothing was measured until it was back",
                     when.text);
            json_array_append(unfinished, record);
        } else {
            flag_add(json_object_get(record, "flags"), FLAG_INCOMPLETE,
                     "the node went down %s into the job", when.text);
        }
        g_autofree char *path = file_in(folder, ".json");
        json_object_set(record, "complete", json_true());
        json_save(record, path, NULL);
    }
    return unfinished;
}

json_t *spool_next(const char *spool, int *trace)
{
    g_autoptr(StoreWalk) walk = store_walk_new(spool);
    for (const char *folder; (folder = store_walk_next(walk));) {
        g_autofree char *path = file_in(folder, ".json");
        g_autoptr(json_t) record = json_load_file(path, 0, NULL);
        if (!figures_read(record).is_complete)
            continue;
        g_autofree char *trace_path = file_in(folder, ".csv");
        *trace = open(trace_path, O_RDONLY | O_CLOEXEC);
        return g_steal_pointer(&record);
    }
    return NULL;
}

/* The id is only compared with the names that are there, and never becomes part of a path. */
void spool_drop(const char *spool, const char *id)
{
    g_autoptr(StoreWalk) walk = store_walk_new(spool);
    for (const char *folder; (folder = store_walk_next(walk));) {
        if (strcmp(strrchr(folder, '/') + 1, id) != 0)
            continue;
        g_autofree char *trace = file_in(folder, ".csv"), *record = file_in(folder, ".json");
        g_autofree char *day = g_path_get_dirname(folder);
        unlink(record);
        unlink(trace);
        rmdir(folder);
        rmdir(day);
        return;
    }
}
