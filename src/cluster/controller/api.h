/* The controller's HTTP routes, and who may use each. */
#pragma once

#include "cluster/controller/http.h"

void api_handle(gpointer cluster, ControllerCall *call, const char *path, uid_t uid,
                json_t *request);
