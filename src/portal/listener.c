#include "portal/listener.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/http/server.h"

static void describe(PortalListener *listener, const char *host)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char number[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener->fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, number, sizeof number, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    listener->port = (int)strtol(port, NULL, 10);
    listener->is_loopback = g_str_has_prefix(number, "127.") || strcmp(number, "::1") == 0;
    gboolean is_wildcard = strcmp(number, "0.0.0.0") == 0 || strcmp(number, "::") == 0;
    listener->host = is_wildcard ? g_strdup(g_get_host_name())
                                 : g_strdup_printf(strchr(host, ':') ? "[%s]" : "%s", host);
}

gboolean portal_listen(PortalListener *listener, const char *address, GError **error)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    g_autofree char *host =
        colon > address ? g_strndup(address, colon - address) : g_strdup("127.0.0.1");
    g_strstrip(g_strdelimit(host, "[]", ' '));
    if (!g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, NULL, NULL))
        return error_input(error, "--listen: '%s' is not HOST:PORT, such as 127.0.0.1:8790",
                           address);
    listener->fd = http_listen(host, port, error);
    if (listener->fd < 0) {
        g_prefix_error(error, "give --listen another address: ");
        return FALSE;
    }
    describe(listener, host);
    return TRUE;
}
