/* The undo journal: what each changed knob held before. It is written before the knob is, so
 * whoever comes next can restore the machine, however the daemon ended. */
#pragma once

#include "control/knob.h"

typedef struct Journal Journal;

/* Reads what an earlier daemon left in a folder. A journal from before a reboot is void. */
Journal *journal_open(const char *folder, GError **error);
void journal_close(Journal *journal);

/* What was saved for a knob, to be freed, or NULL. */
GStrv journal_get(const Journal *journal, const Knob *knob);

/* These change it in memory. `saved` is NULL to strike the knob out. */
void journal_set(Journal *journal, const Knob *knob, char *const *saved);

/* Writes it, if it has changed. An empty journal has no file. */
gboolean journal_write(Journal *journal, GError **error);
