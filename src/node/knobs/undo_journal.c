#include "node/knobs/undo_journal.h"

#include <errno.h>
#include <unistd.h>

#include "base/boot_id.h"
#include "base/error.h"

#define JOURNAL_FORMAT 1

struct UndoJournal {
    char *path;
    json_t *document, *knobs, *inodes;
    gboolean has_changed;
};

UndoJournal *undo_journal_open(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "journal.json", NULL);
    const char *boot = boot_id();

    g_autoptr(json_t) document = json_load_file(path, 0, NULL);
    if (access(path, F_OK) == 0 && (json_get_number(document, "format") != JOURNAL_FORMAT ||
                                    !json_is_object(json_object_get(document, "knobs")))) {
        error_failed(error,
                     "cannot read the journal %s; check the machine's settings, then remove it",
                     path);
        return NULL;
    }
    UndoJournal *journal = g_new(UndoJournal, 1);
    gboolean is_current = g_strcmp0(json_get_string(document, "boot_id", NULL), boot) == 0;
    journal->has_changed = document && !is_current;
    journal->document =
        is_current ? g_steal_pointer(&document)
                   : json_pack("{si ss s{}}", "format", JOURNAL_FORMAT, "boot_id", boot, "knobs");
    journal->knobs = json_object_get(journal->document, "knobs");
    if (!json_is_object(json_object_get(journal->document, "inodes")))
        json_object_set_new(journal->document, "inodes", json_object());
    journal->inodes = json_object_get(journal->document, "inodes");
    journal->path = g_steal_pointer(&path);
    return journal;
}

void undo_journal_close(UndoJournal *journal)
{
    json_decref(journal->document);
    g_free(journal->path);
    g_free(journal);
}

GStrv undo_journal_get(UndoJournal *journal, const Knob *knob)
{
    const json_t *inode = json_object_get(journal->inodes, knob->id);
    if (inode && json_integer_value(inode) != knob->inode)
        undo_journal_set(journal, knob, NULL);
    const json_t *saved = json_object_get(journal->knobs, knob->id);
    return json_array_size(saved) > 0 ? json_to_strv(saved) : NULL;
}

void undo_journal_set(UndoJournal *journal, const Knob *knob, char *const *saved)
{
    if (saved)
        json_object_set_new(journal->knobs, knob->id, json_texts(saved));
    else
        json_object_del(journal->knobs, knob->id);
    if (saved && knob->inode)
        json_object_set_new(journal->inodes, knob->id, json_integer(knob->inode));
    else
        json_object_del(journal->inodes, knob->id);
    journal->has_changed = TRUE;
}

json_t *undo_journal_entries(const UndoJournal *journal)
{
    return json_copy(journal->knobs);
}

gboolean undo_journal_is_empty(const UndoJournal *journal)
{
    return json_object_size(journal->knobs) == 0;
}

gboolean undo_journal_write(UndoJournal *journal, GError **error)
{
    if (!journal->has_changed)
        return TRUE;
    gboolean is_written = !undo_journal_is_empty(journal)
                              ? json_save(journal->document, journal->path, error)
                              : unlink(journal->path) == 0 || errno == ENOENT ||
                                    error_system(error, "cannot remove %s", journal->path);
    journal->has_changed = !is_written;
    return is_written;
}
