/* The node agent: carries messages between jouleryd, which has no network, and the controller.
 * It needs no privileges and keeps nothing, so it can be killed at any time. */
#pragma once

#include "cluster/client/client.h"

/* Reports at each interval and on each of the daemon's events, passes on the replies, and delivers
 * finished records. Outlasts the loss of either side, and never returns. */
G_GNUC_NORETURN void agent_run(ControllerClient *client, const char *node);
