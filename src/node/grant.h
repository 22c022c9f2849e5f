/* This node's part of the cluster's power budget: a cap that is leased for a limited time, and a
 * fallback cap for when no lease is valid. Both are stored on disk, because the controller counts
 * on them when it gives power to other nodes. */
#pragma once

#include "base/json.h"
#include "base/protocol/request.h"

typedef struct {
    char *path;
    GrantFields held; /* cap_w is 0 once it has expired, and fallback_w without a budget */
} Grant;

/* Loads the stored grant. A lease below the fallback starts its full duration again, since the time
 * left is unknown. A lease above the fallback is dropped. */
void grant_load(Grant *grant, const char *state_folder);
void grant_clear(Grant *grant);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grant, grant_clear)

/* The Unix time until which the controller counts on this node being idle, or 0. A prolog uses it
 * to delay a job when the daemon is not running. */
double grant_idle_until_s(const char *state_folder);

/* Replaces the grant. Fails, and changes nothing, if the new one cannot be stored. */
gboolean grant_take(Grant *grant, const GrantFields *fields, GError **error);

/* The cap now, or 0 for none. */
double grant_cap_w(Grant *grant, int64_t now_ns);

/* The cap to leave in place when the daemon exits, and so can no longer end a lease. */
double grant_exit_cap_w(Grant *grant, int64_t now_ns);
