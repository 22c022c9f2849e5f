/* The socket through which an administrator's commands reach a collector that a meter is using.
 * A connection carries one command and its answer. */
#pragma once

#include "base/config.h"

/* -1 if another meter has this collector's console already. */
int console_listen(const Config *config, const char *name);

/* A connection from root or from our own user, else -1. Never waits. */
int console_accept(int listener);

/* Connects to a meter that root or our own user runs; root may connect to anyone's. Else -1. */
int console_connect(const Config *config, const char *name);
