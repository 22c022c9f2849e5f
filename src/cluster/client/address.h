/* The keys of [cluster] that the controller and all of its clients must agree on. */
#pragma once

#include <sys/types.h>

#include "base/config.h"

#define CLUSTER_DEFAULT_PORT "8791"

/* A lease above the fallback cap lasts this many report intervals. A node that has not reported
 * for that long counts as silent. */
#define REPORTS_PER_LEASE 3

typedef struct {
    const char *host, *port;
    uid_t controller_uid;
    const char *munge_socket; /* NULL for MUNGE's default */
    double report_s;
} ClusterAddress;

/* Whether this machine is configured as part of a cluster. */
gboolean cluster_is_configured(const Config *config);

gboolean cluster_address_read(ClusterAddress *address, const Config *config, GError **error);

/* From "HOST", "HOST:PORT" or "[IPV6]:PORT". The strings are never freed. */
void cluster_address_split(const char *text, const char **host, const char **port);
