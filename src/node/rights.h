/* Which settings a client may change. This depends only on what the kernel reports, namely the
 * client's user and cgroup, and never on what the client sends. */
#pragma once

#include <sys/socket.h>

#include "meter/sensors/sysroot.h"
#include "node/config.h"

#define RIGHTS_NOT_LISTED                                                                          \
    "the site does not allow you to (ask an administrator to list you under [access] in "          \
    "joulery.conf)"

typedef struct {
    gboolean is_administrator;
    GArray *cpus;        /* the CPUs that it has to itself; NULL for the whole machine */
    const char *refusal; /* why it may set nothing, or NULL */
} ClientRights;

/* Root, and whoever runs the daemon. */
gboolean rights_is_administrator(uid_t uid);

ClientRights rights_of_peer(const DaemonConfig *rules, Sysroot *root, const struct ucred *peer);
void rights_clear(ClientRights *rights);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ClientRights, rights_clear)

gboolean rights_has_cpu(const ClientRights *rights, int cpu);

/* Whether it has all of these CPUs, and the other threads of their cores, which share their clock.
 */
gboolean rights_covers(const ClientRights *rights, Sysroot *root, const GArray *cpus);
