/* Queries of the accounts. Each opens the database for itself, so any number can run at once.
 *
 * A query with a "uid" sees only that user's jobs.
 */
#pragma once

#include "cluster/accounting/accounting.h"
#include "model/tariff.h"

/* Beyond this, a list is refused in favour of groups or a shorter period. */
#define ACCT_MAX_JOBS 100000

/* {"job_id", "uid", "since_s", "until_s", "by", "tariff", "running_j"}, all optional. Gives the
 * text of the document that `joulery acct --json` prints, as a JSON string. */
json_t *query_acct(gpointer accounting, json_t *question, GError **error);

/* {"job_id", "uid"}: the "id", "labels" and "records" by stem of the job's latest run. */
json_t *query_run(gpointer accounting, json_t *question, GError **error);

/* The same with a "stem": that record's "trace". */
json_t *query_trace(gpointer accounting, json_t *question, GError **error);

/* {"uid", "tag"}: {"tags"}, as `joulery tags --json` has them. */
json_t *query_tags(gpointer accounting, json_t *question, GError **error);

/* {"nodes"}, a host list or absent: {"history"}, with the latest events. */
json_t *query_history(gpointer accounting, json_t *question, GError **error);

json_t *tariff_to_json(const Tariff *tariff);
