/* The page and its script and styles, which are the same for everyone. */
#pragma once

#include "portal/http.h"

void pages_load(void);

/* Returns FALSE, with no reply, if the call is for something else. */
gboolean pages_answer(PortalCall *call);
