/* Serves the static files: the page, its script and its styles. */
#pragma once

#include "base/http/server.h"

void pages_load(void);

/* Returns FALSE, without replying, if the request is for something else. */
gboolean pages_answer(HttpRequest *http);
