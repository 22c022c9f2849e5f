/* The HTTP server. Each connection has a thread, so a handler may wait for the disk or a hash. */
#pragma once

#include <glib.h>

/* One request, and the headers of its reply. */
typedef struct {
    const char *method, *path;
    GString *body; /* NULL if it was too large */
    char peer[64];
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
    size_t n_bytes;
} PortalCall;

/* It must reply before it returns. */
typedef void (*CallHandler)(PortalCall *call, gpointer data);

typedef struct {
    CallHandler handler;
    gpointer data;
    size_t most_bytes; /* of a request's body */
    int listener;
    char *host; /* these two as in a URL, from http_listen */
    int port;
    gboolean is_loopback, is_everywhere;
} PortalHttp;

/* Binds HOST:PORT, [HOST]:PORT or PORT. Port 0 takes any that is free. */
gboolean http_listen(PortalHttp *http, const char *address, GError **error);

/* Serves until the process ends. */
gboolean portal_http_start(PortalHttp *http, GError **error);

/* NULL where there is none. */
const char *portal_call_header(const PortalCall *call, const char *name);
const char *portal_call_cookie(const PortalCall *call, const char *name);
const char *portal_call_query(const PortalCall *call, const char *name);

void portal_call_reply(PortalCall *call, unsigned status, const char *type, const void *bytes,
                       size_t size);

/* After portal_call_reply. */
void portal_call_add_header(PortalCall *call, const char *name, const char *value);
