/* The trials of an unfinished search, one on each line, in a file named after the digest of its
 * specification. */
#pragma once

#include "base/json.h"

typedef struct {
    char *path;
    FILE *file;    /* NULL while the same search is running elsewhere */
    json_t *start; /* {"format", "id", "seed"} */
    json_t *past;  /* the trials from before */
} TrialLog;

/* With `is_fresh`, forgets the past. A `seed` of 0 stands for any. */
gboolean trial_log_open(TrialLog *trial_log, const char *store, const char *digest, guint32 seed,
                        gboolean is_fresh, GError **error);
void trial_log_close(TrialLog *trial_log);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrialLog, trial_log_close)

gboolean trial_log_append(TrialLog *trial_log, const json_t *line, GError **error);

/* The search is over, and the next like it starts anew. */
void trial_log_remove(TrialLog *trial_log);
