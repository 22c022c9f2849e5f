/* The trials of an unfinished search, a line each, in a file that is named after its brief. */
#pragma once

#include "base/json.h"

typedef struct {
    char *path;
    FILE *file;    /* NULL while the same search is running elsewhere */
    json_t *start; /* {"format", "id", "seed"} */
    json_t *past;  /* the trials from before */
} Journal;

/* With `is_fresh`, forgets the past. A `seed` of 0 stands for any. */
gboolean journal_open(Journal *journal, const char *store, const char *digest, guint32 seed,
                      gboolean is_fresh, GError **error);
void journal_close(Journal *journal);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Journal, journal_close)

gboolean journal_append(Journal *journal, const json_t *line, GError **error);

/* The search is over, and the next like it starts anew. */
void journal_remove(Journal *journal);
