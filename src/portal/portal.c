#include "portal/portal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/error.h"
#include "portal/accounts.h"
#include "portal/api.h"
#include "portal/auth.h"
#include "portal/pages.h"
#include "portal/runner/cgroups.h"
#include "portal/secrets.h"

#define MAX_CONNECTIONS 2000
#define CONNECTION_BUFFER (32 << 10)
#define IDLE_TIMEOUT_S 30

#define MIN_PUBLIC_TOKEN 16
#define REQUEST_BURST_S 5
#define FAILURES_PER_NAME 5
#define FAILURES_PER_ADDRESS 300 /* a whole class may share one address */

/* The editor and the plots need inline styles. The only script that may run is portal.js. */
static const char *const SECURITY_HEADERS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "strict-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
};

static size_t limit_body(G_GNUC_UNUSED HttpRequest *http, gpointer portal)
{
    return (size_t)portal_settings_limit(((Portal *)portal)->settings, "request_bytes");
}

static void answer(HttpRequest *http, gpointer data)
{
    Portal *portal = data;
    g_autoptr(GError) error = NULL;
    if (!auth_check_host(portal, http, &error))
        api_refuse(http, error);
    else if (!pages_answer(http))
        api_answer(portal, http);
    for (size_t i = 0; i < G_N_ELEMENTS(SECURITY_HEADERS); i++)
        http_reply_add_header(http, SECURITY_HEADERS[i][0], SECURITY_HEADERS[i][1]);
}

static gboolean lock_data_folder(const PortalSettings *settings, GError **error)
{
    g_autofree char *path = g_build_filename(settings->data, "server.lock", NULL);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return error_system(error, "cannot write %s", path);
    return flock(lock, LOCK_EX | LOCK_NB) == 0 ||
           error_failed(error, "another 'joulery serve' is using %s; stop it, or give --data",
                        settings->data);
}

/* Anyone on this machine can connect to the port, so the proxy proves itself with a secret. */
static gboolean load_proxy_secret(Portal *portal, GError **error)
{
    if (!portal->settings->proxy_header)
        return TRUE;
    g_autofree char *path = g_build_filename(portal->settings->data, "proxy-secret", NULL);
    if (g_file_get_contents(path, &portal->proxy_secret, NULL, NULL))
        return strlen(g_strstrip(portal->proxy_secret)) >= MIN_PUBLIC_TOKEN ||
               error_input(error, "%s is too short; delete it to have a new one made", path);
    portal->proxy_secret = secret_new_token();
    return g_file_set_contents(path, portal->proxy_secret, -1, error);
}

static gboolean check_token(const Portal *portal, GError **error)
{
    return (portal->listener.is_loopback && !portal->settings->url) ||
           strlen(portal->token) >= MIN_PUBLIC_TOKEN ||
           error_input(
               error,
               "$JOULERY_TOKEN needs at least %d characters on a server that others can reach",
               MIN_PUBLIC_TOKEN);
}

Portal *portal_start(const PortalSettings *settings, const char *token, GError **error)
{
    static Portal portal;
    double per_minute = portal_settings_limit(settings, "per_minute");
    double per_s = portal_settings_limit(settings, "requests_per_s");
    portal = (Portal){
        .settings = settings,
        .token = token && *token ? g_strdup(token) : secret_new_token(),
        .requests = throttle_new(REQUEST_BURST_S * per_s, per_s),
        .submissions = throttle_new(per_minute, per_minute / 60),
        .failures_by_name = throttle_new(FAILURES_PER_NAME, 1.0 / 60),
        .failures_by_address = throttle_new(FAILURES_PER_ADDRESS, 1),
    };
    sandbox_cgroups_prepare();
    if (!lock_data_folder(settings, error) ||
        !(portal.languages = languages_load(settings->config, error)) ||
        !(portal.database = portal_database_open(settings->data, error)) ||
        !sessions_end(portal.database, PORTAL_OWNER_ID, error) ||
        !load_proxy_secret(&portal, error) ||
        !portal_listen(&portal.listener, settings->listen, error) || !check_token(&portal, error) ||
        !(portal.queue = queue_start(settings, portal.languages, portal.database, error)))
        return NULL;
    /* Browsers share cookies among a host's ports. */
    portal.cookie = g_strdup_printf("joulery-%d", portal.listener.port);
    pages_load();
    HttpServerOptions options = {.on_headers = limit_body,
                                 .on_request = answer,
                                 .data = &portal,
                                 .threading = HTTP_THREAD_PER_CONNECTION,
                                 .max_connections = MAX_CONNECTIONS,
                                 .spare_descriptors = MAX_CONNECTIONS,
                                 .idle_timeout_s = IDLE_TIMEOUT_S,
                                 .buffer_bytes = CONNECTION_BUFFER};
    return http_server_start(portal.listener.fd, &options, error) ? &portal : NULL;
}

char *portal_url(const Portal *portal)
{
    const char *url = portal->settings->url;
    return url ? g_strconcat(url, g_str_has_suffix(url, "/") ? "" : "/", NULL)
               : g_strdup_printf("http://%s:%d/", portal->listener.host, portal->listener.port);
}
