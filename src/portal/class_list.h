/* A class list, as a registry or a learning platform exports it. */
#pragma once

#include "base/json.h"

/* Its people, for accounts_add. `column` names the one that holds user names, or is NULL. */
json_t *class_list_read(const char *path, const char *column, GError **error);
