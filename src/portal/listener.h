/* The socket that the portal listens on, from --listen. */
#pragma once

#include <glib.h>

typedef struct {
    int fd;
    char *host; /* as it is written in a URL; the machine's name for a wildcard address */
    int port;
    gboolean is_loopback;
} PortalListener;

/* Binds HOST:PORT, [HOST]:PORT or PORT. Port 0 takes any free port. */
gboolean portal_listen(PortalListener *listener, const char *address, GError **error);
