/* A class list, as a registry or a learning platform exports it. */
#pragma once

#include "base/json.h"

/* The people in it, as accounts_add takes them. `column` names the column of user names, or is
 * NULL to find it. */
json_t *class_list_read(const char *path, const char *column, GError **error);
