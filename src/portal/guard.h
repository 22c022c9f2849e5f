/* Who is asking, and whether the request really comes from them. */
#pragma once

#include "portal/portal.h"

/* Refuses a Host that is not ours, which is how another site's page would reach us by its own name.
 */
gboolean guard_check_host(const Portal *portal, const Call *call, GError **error);

/* Refuses what another site's page has made a browser send. */
gboolean guard_check_origin(const Portal *portal, const Call *call, GError **error);

/* The token in the Authorization header or else in the cookie, or NULL. */
const char *guard_token(const Portal *portal, const Call *call);

/* The user (see accounts.h) whom the proxy or the token stands for. */
json_t *guard_identify(Portal *portal, const Call *call, GError **error);

/* These give the user or refuse, and limit wrong guesses. */
json_t *guard_try_password(Portal *portal, const Call *call, const char *name, const char *password,
                           GError **error);
json_t *guard_try_token(Portal *portal, const Call *call, const char *token, GError **error);
