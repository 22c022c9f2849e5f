/* The site's accounts: the daemons' records as ordinary runs in a store, and a database that
 * indexes them and keeps their summaries when the runs are pruned. docs/formats.md has its tables.
 *
 * Each operation takes the books as `data`, and a document, and gives one, or NULL and an error, so
 * that any can be put in a worker's queue. One thread at a time may use the books.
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

/* {"record", "trace"}: files a node's record with the others of its job's attempt, unless it has
 * been filed before. It is on disk when this returns. Gives what accounting_settle gives. */
json_t *accounting_take_record(gpointer data, json_t *parcel, GError **error);

/* An array of what is known of attempts apart from their records. Each has a "job_id", a "start_s"
 * and perhaps an "attempt" and an "end_s". What it says replaces what was said before. */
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
