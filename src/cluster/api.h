/* Who may ask the controller what. */
#pragma once

#include "cluster/http.h"

void api_handle(gpointer cluster, Call *call, const char *path, uid_t uid, json_t *request);
