/* Who is asking, and whether the request really comes from them. */
#pragma once

#include "portal/portal.h"

/* Refuses a Host that is not ours, which is how another site's page would reach us by its own name.
 */
gboolean auth_check_host(const Portal *portal, const HttpRequest *http, GError **error);

/* Refuses what another site's page has made a browser send. */
gboolean auth_check_origin(const Portal *portal, const HttpRequest *http, GError **error);

/* The token in the Authorization header or else in the cookie, or NULL. */
const char *auth_token(const Portal *portal, const HttpRequest *http);

/* The user (see accounts.h) whom the proxy or the token stands for. */
json_t *auth_identify(Portal *portal, const HttpRequest *http, GError **error);

/* These give the user or refuse, and limit wrong guesses. */
json_t *auth_try_password(Portal *portal, const HttpRequest *http, const char *name,
                          const char *password, GError **error);
json_t *auth_try_token(Portal *portal, const HttpRequest *http, const char *token, GError **error);
