/* Logging in and out. */
#include "portal/accounts.h"
#include "portal/api.h"
#include "portal/auth.h"

static void set_cookie(PortalRequest *request, const char *token)
{
    const char *url = request->portal->settings->url;
    request->cookie = g_strdup_printf("%s=%s; HttpOnly; SameSite=Strict%s%s",
                                      request->portal->cookie, token, *token ? "" : "; Max-Age=0",
                                      url && g_str_has_prefix(url, "https:") ? "; Secure" : "");
}

static json_t *start_session(PortalRequest *request, GError **error)
{
    g_autofree char *token =
        session_start(request->portal->database, row_integer(request->user, "id"), error);
    if (!token)
        return NULL;
    set_cookie(request, token);
    return json_pack("{ss}", "token", token);
}

json_t *api_get_server(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) row =
        portal_database_one(request->portal->database,
                            "SELECT 1 FROM users WHERE password IS NOT NULL LIMIT 1", NULL, error);
    return row ? json_pack("{ss sb}", "version", JOULERY_VERSION, "has_passwords",
                           json_object_size(row) > 0)
               : NULL;
}

json_t *api_get_session(PortalRequest *request, G_GNUC_UNUSED GError **error)
{
    const Portal *portal = request->portal;
    const char *header = portal->settings->proxy_header;
    const char *login = row_integer(request->user, "id") == PORTAL_OWNER_ID ? "token"
                        : header && http_header(request->http, header)      ? "proxy"
                                                                            : "password";
    return json_pack("{sO ss so so*}", "user", request->user, "login", login, "limits",
                     json_deep_copy(portal->settings->limits), "obstacle",
                     json_text(queue_obstacle(portal->queue)));
}

json_t *api_log_in(PortalRequest *request, GError **error)
{
    const json_t *body = request->body;
    const char *token = json_get_string(body, "token", NULL);
    request->user =
        token ? auth_try_token(request->portal, request->http, token, error)
              : auth_try_password(request->portal, request->http, json_get_string(body, "name", ""),
                                  json_get_string(body, "password", ""), error);
    return request->user ? start_session(request, error) : NULL;
}

json_t *api_log_out(PortalRequest *request, GError **error)
{
    const char *token = auth_token(request->portal, request->http);
    set_cookie(request, "");
    return !token || session_end(request->portal->database, token, error) ? json_object() : NULL;
}

json_t *api_change_password(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) user = auth_try_password(request->portal, request->http,
                                               json_get_string(request->user, "name", ""),
                                               json_get_string(request->body, "old", ""), error);
    return user && account_set_password(request->portal->database, row_integer(user, "id"),
                                        json_get_string(request->body, "new", ""), error)
               ? start_session(request, error)
               : NULL;
}
