/* The node agent relays messages between jouleryd, which has no network access, and the
 * controller. It needs no privileges and has no state, so it can be killed at any time. */
#pragma once

#include "cluster/client/client.h"

/* Reports at each interval and on each of the daemon's events, passes the replies to the daemon,
 * and delivers finished jobs' records. It reconnects if either side goes away. */
G_GNUC_NORETURN void agent_run(ControllerClient *client, const char *node);
