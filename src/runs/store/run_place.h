/* Where in the store one node's part of a run goes. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *store;    /* NULL keeps nothing */
    const char *launch;   /* what the nodes of this run have in common; NULL for a run of its own */
    int rank;             /* of that launch: the one that started this meter */
    const char *job_id;   /* a scheduler's, or NULL */
    gboolean is_reusable; /* the user chose `launch`, so a run of it that is over is not joined */
} RunPlace;

/* Makes or joins the run's folder for a node's record, and returns its path. Sets `stem` to the
 * name of the node's files in it. */
char *run_place_claim(const RunPlace *place, const json_t *record, char **stem, GError **error);
