/* A lease is one job's exclusive use of some knobs. It is granted whole or not at all. */
#pragma once

#include "base/protocol/request.h"
#include "node/node.h"
#include "node/rights.h"

typedef struct Lease Lease;

/* Checks a request against the client's rights, the site's rules and the hardware, and applies it.
 * A value outside every device's range is refused. Otherwise each takes the nearest in its own. */
Lease *lease_grant(Node *node, const ClientRights *rights, const Request *request, GError **error);

/* What was asked and what took effect, as in the reply to REQUEST_APPLY. */
json_t *lease_describe(const Lease *lease);

/* Undoes it. Returns how that went, as in the reply to REQUEST_RELEASE. */
json_t *lease_release(Lease *lease);

/* The settings that a client could be granted, as in the reply to REQUEST_DESCRIBE. */
json_t *lease_offer(Node *node, const ClientRights *rights);

/* Gives up the cores' clocks and governors. Returns whether it held any. */
gboolean lease_drop_clock(Lease *lease);
