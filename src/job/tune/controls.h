/* Clocks and caps as dimensions. */
#pragma once

#include "base/protocol/settings.h"
#include "job/tune/space.h"

/* Adds one for each list that is not NULL; "all" stands for the steps that the machine offers.
 * Sets `daemon` to a connection, which keeps a private daemon alive between trials, or to -1. */
gboolean controls_add(Space *space, char *const lists[N_CONTROLS], const char *sysroot, int *daemon,
                      GError **error);
