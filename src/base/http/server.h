/* An HTTP server on libmicrohttpd, for the cluster controller and the portal.
 *
 *     HttpServerOptions options = {.on_headers = limit_body, .on_request = answer, ...};
 *     int listener = http_listen("127.0.0.1", "8790", error);
 *     return listener >= 0 && http_server_start(listener, &options, error);
 *
 * It collects each request's body, up to a limit, and passes the whole request to a handler. Routes
 * and authentication are the handler's business.
 */
#pragma once

#include <glib.h>

#include "base/http_status.h"

/* The server frees it once the reply has been sent. */
typedef struct {
    const char *method, *path;
    GString *body;    /* NULL if it was over the limit */
    char peer[64];    /* the client's IP address */
    gpointer context; /* for the handlers' own use; freed with g_free */
} HttpRequest;

typedef enum {
    /* Handlers run in GLib's main loop and must not block. They may reply after they return. */
    HTTP_IN_MAIN_LOOP,
    /* Handlers run in the connection's thread and may block. They must reply before they return. */
    HTTP_THREAD_PER_CONNECTION,
} HttpThreading;

typedef struct {
    /* Called before the body is read. Returns the most bytes that the body may have. If it replies,
     * the body is not read and on_request is not called. */
    size_t (*on_headers)(HttpRequest *request, gpointer data);
    void (*on_request)(HttpRequest *request, gpointer data);
    gpointer data;
    HttpThreading threading;
    unsigned max_connections;   /* RLIMIT_NOFILE is raised to fit them, as far as is allowed */
    unsigned spare_descriptors; /* kept free for the rest of the program */
    unsigned idle_timeout_s;
    size_t buffer_bytes; /* of each connection; it limits the size of a request's headers */
} HttpServerOptions;

/* A listening TCP socket, or -1. Port "0" takes any free port. */
int http_listen(const char *host, const char *port, GError **error);

/* Serves until the process ends. */
gboolean http_server_start(int listener, const HttpServerOptions *options, GError **error);

/* These return NULL if the request has no such header, cookie or query parameter. */
const char *http_header(const HttpRequest *request, const char *name);
const char *http_cookie(const HttpRequest *request, const char *name);
const char *http_query(const HttpRequest *request, const char *name);

/* Call it once for each request. It copies the bytes. */
void http_reply(HttpRequest *request, HttpStatus status, const char *content_type,
                const void *bytes, size_t size);

/* Call it after http_reply, before control returns to the server or the main loop. */
void http_reply_add_header(HttpRequest *request, const char *name, const char *value);
