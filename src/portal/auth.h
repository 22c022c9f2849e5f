/* Authentication, and the defences against requests that other sites' pages forge. */
#pragma once

#include "portal/portal.h"

/* Refuses a Host header that is not ours, against DNS rebinding. */
gboolean auth_check_host(const Portal *portal, const HttpRequest *http, GError **error);

/* Refuses cross-site requests (CSRF). */
gboolean auth_check_origin(const Portal *portal, const HttpRequest *http, GError **error);

/* The token in the Authorization header or else in the cookie, or NULL. */
const char *auth_token(const Portal *portal, const HttpRequest *http);

/* The user (see accounts.h) that the proxy's header or the token identifies. */
json_t *auth_identify(Portal *portal, const HttpRequest *http, GError **error);

/* These return the user or an error, and rate-limit failed attempts. */
json_t *auth_try_password(Portal *portal, const HttpRequest *http, const char *name,
                          const char *password, GError **error);
json_t *auth_try_token(Portal *portal, const HttpRequest *http, const char *token, GError **error);
