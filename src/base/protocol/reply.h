/* jouleryd's replies. Each is one JSON object in one packet, and may carry a file descriptor. */
#pragma once

#include "base/json.h"

/* Takes ownership of the reply, and never blocks. `attached` is a descriptor to pass, or -1. */
gboolean reply_send(int connection, json_t *reply, int attached);

/* NULL if the connection has ended. `attached` gets a descriptor or -1, and may be NULL. */
json_t *reply_receive(int connection, int *attached);
