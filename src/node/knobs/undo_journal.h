/* The undo journal: what each changed knob held before. It is written before the knob is, so
 * whoever comes next can restore the machine, however the daemon ended. */
#pragma once

#include "node/knobs/knob.h"

typedef struct UndoJournal UndoJournal;

/* Reads what an earlier daemon left in a folder. A journal from before a reboot is void. */
UndoJournal *undo_journal_open(const char *folder, GError **error);
void undo_journal_close(UndoJournal *journal);

/* What was saved for a knob, to be freed, or NULL. A value that is void (see Knob.inode) is
 * dropped. */
GStrv undo_journal_get(UndoJournal *journal, const Knob *knob);

/* Changes the journal in memory. A NULL `saved` removes the knob. */
void undo_journal_set(UndoJournal *journal, const Knob *knob, char *const *saved);

/* A new object, whose keys are the knobs' ids. */
json_t *undo_journal_entries(const UndoJournal *journal);

gboolean undo_journal_is_empty(const UndoJournal *journal);

/* Writes it, if it has changed. An empty journal has no file. */
gboolean undo_journal_write(UndoJournal *journal, GError **error);
