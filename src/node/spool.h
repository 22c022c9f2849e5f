/* Finished records of a scheduler's jobs, which wait on the node until the site has them.
 *
 * The spool is a store on local disk that only root can enter. The agent is handed each record and
 * a descriptor of its trace, so root never works in a folder that anyone else can write.
 */
#pragma once

#include "base/json.h"

/* Closes the records that an earlier daemon left unfinished, and returns those of this boot, whose
 * jobs may still be running. */
json_t *spool_recover(const char *spool);

/* A finished record, and its trace's descriptor or -1. NULL if there is none. */
json_t *spool_next(const char *spool, int *trace);

/* Removes a record that has been delivered. */
void spool_drop(const char *spool, const char *id);
