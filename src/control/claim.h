/* What a client may be given. It follows from the kernel's word on who the client is and which
 * cgroup it is in, and never from anything that the client says. */
#pragma once

#include <sys/socket.h>

#include "control/rules.h"
#include "sense/sysroot.h"

#define CLAIM_NOT_LISTED                                                                           \
    "the site does not allow you to (ask an administrator to list you under [access] in "          \
    "joulery.conf)"

typedef struct {
    gboolean is_administrator;
    GArray *cpus;        /* that it has to itself; NULL for the whole machine */
    const char *refusal; /* why it may set nothing, or NULL */
} Claim;

/* Root, and whoever runs the daemon. */
gboolean claim_is_administrator(uid_t uid);

Claim claim_of_peer(const Rules *rules, Sysroot *root, const struct ucred *peer);
void claim_clear(Claim *claim);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Claim, claim_clear)

gboolean claim_has_cpu(const Claim *claim, int cpu);

/* Whether it has all of these CPUs, and the other threads of their cores, which share their clock.
 */
gboolean claim_covers(const Claim *claim, Sysroot *root, const GArray *cpus);
