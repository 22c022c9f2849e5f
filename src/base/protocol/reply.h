/* jouleryd's replies: one JSON object in one packet, with perhaps a descriptor. */
#pragma once

#include "base/json.h"

/* Takes the reply, and never blocks. `attached` is -1 for none. */
gboolean reply_send(int connection, json_t *reply, int attached);

/* NULL if the connection has ended. `attached` gets a descriptor or -1, and may be NULL. */
json_t *reply_receive(int connection, int *attached);
