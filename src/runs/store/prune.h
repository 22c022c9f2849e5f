/* Choosing and deleting old runs. */
#pragma once

#include <glib.h>

typedef struct {
    char *folder;
    double bytes; /* on disk */
} PrunedRun;

typedef struct {
    GArray *pruned; /* the newest first */
    double pruned_bytes, kept_bytes;
    int n_kept;
} PrunePlan;

/* The runs that were stored before a Unix time, and the oldest of those that do not fit in a size.
 * A run that is still being written is kept. */
PrunePlan prune_plan(const char *store, double before_unix_s, double most_bytes);
void prune_plan_clear(PrunePlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PrunePlan, prune_plan_clear)

/* Deletes them, and the links that led to them. */
gboolean prune_apply(const char *store, const PrunePlan *plan, GError **error);
