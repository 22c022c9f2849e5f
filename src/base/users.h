/* Users and groups. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Whether a list of users, @groups and "*" includes a user. */
gboolean users_list_has(const char *list, uid_t uid);

/* The name, or else the uid as text. It is never freed. */
const char *user_name(uid_t uid);

/* From a name or a number. */
gboolean user_find(const char *name, uid_t *uid);
