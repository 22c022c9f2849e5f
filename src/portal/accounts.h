/* Users and their sessions.
 *
 * A user is a row with `id`, `name`, `role` and perhaps `full_name`, and an empty object means that
 * there is no such user. A role is "student", "lecturer" or "closed". Names are case-insensitive.
 */
#pragma once

#include "portal/database.h"

#define ACCOUNT_SESSION_DAYS 14

/* The name as it is stored, in lower case. NULL if it is not a valid user name. */
char *account_name(const char *text, GError **error);

json_t *account_by_name(PortalDatabase *database, const char *name, GError **error);
json_t *account_by_id(PortalDatabase *database, json_int_t id, GError **error);
json_t *account_by_session(PortalDatabase *database, const char *token, GError **error);

/* Returns an empty object for a wrong name, a wrong password or a closed account. */
json_t *account_by_password(PortalDatabase *database, const char *name, const char *password,
                            GError **error);

/* Every user but the owner. */
json_t *accounts_list(PortalDatabase *database, GError **error);

/* Adds an account for each of `people`, {"name", "full_name", "role"}, who has none, in one
 * transaction. Returns those who were added, each with a new "password" if `with_passwords`. */
json_t *accounts_add(PortalDatabase *database, const json_t *people, gboolean with_passwords,
                     GError **error);

/* These also end the user's sessions. */
gboolean account_set_password(PortalDatabase *database, json_int_t id, const char *password,
                              GError **error);
gboolean account_set_role(PortalDatabase *database, json_int_t id, const char *role,
                          GError **error);

gboolean account_is_lecturer(const json_t *user);

/* Returns the session's token. */
char *session_start(PortalDatabase *database, json_int_t user, GError **error);
gboolean session_end(PortalDatabase *database, const char *token, GError **error);
gboolean sessions_end(PortalDatabase *database, json_int_t user, GError **error);
