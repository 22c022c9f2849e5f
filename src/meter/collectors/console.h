/* The socket through which an administrator's commands reach a collector that a meter is using.
 * A connection carries one command and its answer. */
#pragma once

#include "base/config.h"

/* -1 if another meter has this collector's console already. */
int console_listen(const Config *config, const char *name);

/* A connection from root or from our own user, else -1. Never waits. */
int console_accept(int listener);

/* -1 if no meter of root's or of our own user is using it. Root reaches anyone's. */
int console_connect(const Config *config, const char *name);
