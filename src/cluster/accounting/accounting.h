/* The site's accounts. The daemons' records are kept as ordinary runs in a store. A database
 * indexes them, and keeps their summaries after the runs are pruned. docs/formats.md has its
 * tables.
 *
 * Each operation takes the Accounting as `data` and a JSON document, and returns a document, or
 * NULL and an error. So any of them can be queued for a worker thread. Only one thread at a time
 * may call them.
 */
#pragma once

#include "base/database/database.h"

typedef struct {
    char *path, *store;
    sqlite3 *db;
} Accounting;

Accounting *accounting_open(const char *path, const char *store, GError **error);
void accounting_close(Accounting *accounting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accounting, accounting_close)

/* Stores a node's {"record", "trace"} with the other records of the same job attempt, unless it
 * is stored already. It is on disk when this returns. Returns the same as accounting_settle. */
json_t *accounting_take_record(gpointer data, json_t *delivery, GError **error);

/* Takes an array of Slurm's facts about job attempts, which replace earlier ones. Each has a
 * "job_id" and a "start_s", and may have an "attempt" and an "end_s". */
json_t *accounting_label(gpointer data, json_t *labels, GError **error);

/* Brings the summaries up to date, and gives an array of those that changed. */
json_t *accounting_settle(gpointer data, json_t *unused, GError **error);

/* {"from_s", "to_s", "metered_j", "idle_j", "asleep_j", "gap_j", "gap_s", "nodes"}: adds to the
 * cluster's totals. "nodes" are the counters that they were taken from, for accounting_meters. */
json_t *accounting_add_totals(gpointer data, json_t *totals, GError **error);
json_t *accounting_meters(Accounting *accounting, GError **error);

/* {"nodes", "action", "who"}: adds to the history of the nodes' power states. */
json_t *accounting_note(gpointer data, json_t *event, GError **error);

/* The name in the store of a user's tag. */
char *accounting_tag(uid_t uid, const char *tag);
