/* The page and its script and styles, which are the same for everyone. */
#pragma once

#include "base/http/server.h"

void pages_load(void);

/* Returns FALSE, with no reply, if the call is for something else. */
gboolean pages_answer(HttpRequest *http);
