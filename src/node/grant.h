/* This node's part of the cluster's budget: a lease for a time, and a fallback for when there is
 * none. Both survive the daemon, since other nodes' leases rely on them. */
#pragma once

#include "base/json.h"
#include "base/protocol/request.h"

typedef struct {
    char *path;
    GrantFields held; /* cap_w is 0 once it has expired, and fallback_w without a budget */
} Grant;

/* A lease below the fallback starts its time again, since how much of it is left is not known. One
 * above it is given up. */
void grant_load(Grant *grant, const char *state_folder);
void grant_clear(Grant *grant);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grant, grant_clear)

/* For when no daemon is there to hold a job back: the Unix time until which the cluster counts on
 * this node being idle. */
double grant_idle_until_s(const char *state_folder);

/* Fails, and changes nothing, if it cannot be stored. */
gboolean grant_take(Grant *grant, const GrantFields *fields, GError **error);

/* The cap now, or 0 for none. */
double grant_cap_w(Grant *grant, int64_t now_ns);

/* The cap to leave behind when nobody will be there to end a lease. */
double grant_parting_w(Grant *grant, int64_t now_ns);
