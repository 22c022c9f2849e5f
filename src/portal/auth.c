#include "portal/auth.h"

#include <string.h>

#include "base/clock.h"
#include "portal/accounts.h"
#include "portal/http_error.h"
#include "portal/secrets.h"

#define BEARER "Bearer "
#define PROXY_SECRET_HEADER "X-Joulery-Proxy"

/* "example.org:8790" of "https://example.org:8790/path". */
static char *authority_of(const char *url)
{
    const char *start = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
    return g_ascii_strdown(start, (gssize)strcspn(start, "/"));
}

/* The port is left out, since a tunnel may change it. */
static char *host_of(const char *url)
{
    char *host = authority_of(url), *colon = strrchr(host, ':');
    if (colon && !strchr(colon, ']'))
        *colon = '\0';
    return host;
}

gboolean auth_check_host(const Portal *portal, const HttpRequest *http, GError **error)
{
    const char *header = http_header(http, "Host"), *url = portal->settings->url;
    g_autofree char *host = host_of(header ? header : ""), *own = host_of(portal->listener.host);
    g_autofree char *public = url ? host_of(url) : NULL;
    const char *const known[] = {"localhost", "127.0.0.1", "[::1]", own, public, NULL};
    return g_strv_contains(known, host) ||
           http_error(error, HTTP_FORBIDDEN, "this server is not '%s' (see [portal] url)", host);
}

static const char *bearer_token(const HttpRequest *http)
{
    const char *header = http_header(http, "Authorization");
    gboolean is_bearer = header && g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0;
    return is_bearer ? header + strlen(BEARER) : NULL;
}

static gboolean is_own_origin(const Portal *portal, const HttpRequest *http, const char *origin)
{
    g_autofree char *from = authority_of(origin), *own = authority_of(http_header(http, "Host"));
    g_autofree char *public = portal->settings->url ? authority_of(portal->settings->url) : NULL;
    return g_strv_contains((const char *[]){own, public, NULL}, from);
}

gboolean auth_check_origin(const Portal *portal, const HttpRequest *http, GError **error)
{
    const char *origin = http_header(http, "Origin"), *site = http_header(http, "Sec-Fetch-Site");
    if ((origin && !is_own_origin(portal, http, origin)) ||
        (site && !g_strv_contains((const char *[]){"same-origin", "none", NULL}, site)))
        return http_error(error, HTTP_FORBIDDEN, "requests from other sites' pages are refused");

    /* A browser sends neither of these across sites without a CORS preflight, which we refuse. */
    const char *type = http_header(http, "Content-Type");
    gboolean is_deliberate =
        bearer_token(http) || (type && g_str_has_prefix(type, "application/json"));
    return is_deliberate || strcmp(http->method, "GET") == 0 ||
           http_error(error, HTTP_FORBIDDEN, "send 'Content-Type: application/json'");
}

const char *auth_token(const Portal *portal, const HttpRequest *http)
{
    return bearer_token(http) ? bearer_token(http) : http_cookie(http, portal->cookie);
}

/* The client's address. Behind a proxy on this machine, it is the last in X-Forwarded-For. */
static const char *address_of(const Portal *portal, const HttpRequest *http)
{
    const char *chain = http_header(http, "X-Forwarded-For");
    if (!chain || !portal->settings->url || !portal->listener.is_loopback)
        return http->peer;
    return strrchr(chain, ',') ? strrchr(chain, ',') + 1 + strspn(strrchr(chain, ',') + 1, " ")
                               : chain;
}

static gboolean count_attempt(Throttle *throttle, const char *key, GError **error)
{
    int wait_s = throttle_take(throttle, key, clock_now_ns());
    return wait_s == 0 || http_error(error, HTTP_TOO_MANY_REQUESTS,
                                     "too many wrong attempts; try again in %d s", wait_s);
}

/* Returns the user, whom it takes, if the account exists and is open. `otherwise` is the message
 * for an empty object. */
static json_t *require_open(json_t *user, const char *otherwise, GError **error)
{
    if (!user ||
        (json_object_size(user) > 0 && strcmp(json_get_string(user, "role", ""), "closed") != 0))
        return user;
    http_error(error, json_object_size(user) ? HTTP_FORBIDDEN : HTTP_UNAUTHORIZED, "%s",
               json_object_size(user) ? "this account is closed" : otherwise);
    json_decref(user);
    return NULL;
}

json_t *auth_try_token(Portal *portal, const HttpRequest *http, const char *token, GError **error)
{
    const char *address = address_of(portal, http);
    if (!count_attempt(portal->failures_by_address, address, error))
        return NULL;
    if (!secret_equals(token, portal->token))
        return require_open(json_object(), "the token is wrong or has expired; log in again",
                            error);
    throttle_give_back(portal->failures_by_address, address);
    return account_by_id(portal->database, PORTAL_OWNER_ID, error);
}

json_t *auth_try_password(Portal *portal, const HttpRequest *http, const char *name,
                          const char *password, GError **error)
{
    static const char wrong[] = "the user name or the password is wrong";
    const char *address = address_of(portal, http);
    g_autofree char *stored = account_name(name, NULL);
    if (!stored)
        return require_open(json_object(), wrong, error);
    if (!count_attempt(portal->failures_by_address, address, error) ||
        !count_attempt(portal->failures_by_name, stored, error))
        return NULL;
    json_t *user =
        require_open(account_by_password(portal->database, stored, password, error), wrong, error);
    if (user) {
        throttle_give_back(portal->failures_by_address, address);
        throttle_give_back(portal->failures_by_name, stored);
    }
    return user;
}

/* A user whom the proxy names for the first time gets a student's account. */
static json_t *trust_proxy(Portal *portal, const HttpRequest *http, const char *given,
                           GError **error)
{
    if (!secret_equals(http_header(http, PROXY_SECRET_HEADER), portal->proxy_secret)) {
        http_error(error, HTTP_FORBIDDEN,
                   "%s is accepted only together with the secret in " PROXY_SECRET_HEADER,
                   portal->settings->proxy_header);
        return NULL;
    }
    g_autofree char *name = account_name(given, error);
    g_autoptr(json_t) user = name ? account_by_name(portal->database, name, error) : NULL;
    if (!user || json_object_size(user) > 0)
        return require_open(g_steal_pointer(&user), "", error);
    g_autoptr(json_t) people = json_pack("[{ss ss}]", "name", name, "role", "student");
    json_decref(
        accounts_add(portal->database, people, FALSE, NULL)); /* another request may be first */
    return require_open(account_by_name(portal->database, name, error),
                        "the account could not be made", error);
}

json_t *auth_identify(Portal *portal, const HttpRequest *http, GError **error)
{
    const char *token = auth_token(portal, http), *header = portal->settings->proxy_header;
    if (header && http_header(http, header))
        return trust_proxy(portal, http, http_header(http, header), error);
    if (!token)
        return require_open(json_object(), "log in, or send 'Authorization: Bearer TOKEN'", error);
    g_autoptr(json_t) user = account_by_session(portal->database, token, error);
    return !user || json_object_size(user) > 0 ? require_open(g_steal_pointer(&user), "", error)
                                               : auth_try_token(portal, http, token, error);
}
