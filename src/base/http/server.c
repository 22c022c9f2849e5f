#include "base/http/server.h"

#include <glib-unix.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/error.h"

/* A client that is disconnected while it sends never sees the reply. So this much of a body that is
 * over the limit is read and discarded first. */
#define MAX_DISCARDED_BYTES (64 << 20)

/* In the main loop, idle connections are looked for this many times within their timeout. */
#define CHECKS_PER_TIMEOUT 10

#if MHD_VERSION < 0x00097002
#define MhdResult int
#else
#define MhdResult enum MHD_Result
#endif

typedef struct {
    HttpServerOptions options;
    struct MHD_Daemon *daemon;
    guint pending_run; /* the id of a main loop source, or 0 */
} HttpServer;

typedef struct {
    HttpRequest request; /* first, so that one pointer serves for both */
    HttpServer *server;
    struct MHD_Connection *connection;
    size_t max_bytes, n_bytes; /* of the body */
    gboolean is_suspended;     /* the handler has returned without a reply */
    struct MHD_Response *response;
    HttpStatus status;
} HttpExchange;

static void schedule_run(HttpServer *server);

static void run_daemon(HttpServer *server)
{
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    g_clear_handle_id(&server->pending_run, g_source_remove);
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &wait_ms) == MHD_YES && wait_ms == 0)
        schedule_run(server);
}

static gboolean on_run_due(gpointer server)
{
    ((HttpServer *)server)->pending_run = 0;
    run_daemon(server);
    return G_SOURCE_REMOVE;
}

static void schedule_run(HttpServer *server)
{
    if (!server->pending_run)
        server->pending_run = g_idle_add_full(G_PRIORITY_DEFAULT, on_run_due, server, NULL);
}

static gboolean on_timer(gpointer server)
{
    run_daemon(server);
    return G_SOURCE_CONTINUE;
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                            gpointer server)
{
    return on_timer(server);
}

static void drop_body(HttpRequest *request)
{
    if (request->body)
        g_string_free(g_steal_pointer(&request->body), TRUE);
}

static void dispatch(HttpExchange *exchange)
{
    const HttpServerOptions *options = &exchange->server->options;
    options->on_request(&exchange->request, options->data);
    exchange->is_suspended = !exchange->response;
    if (exchange->is_suspended)
        MHD_suspend_connection(exchange->connection);
}

static void take_headers(HttpExchange *exchange)
{
    const HttpServerOptions *options = &exchange->server->options;
    HttpRequest *request = &exchange->request;
    const union MHD_ConnectionInfo *client =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    getnameinfo(client->client_addr, sizeof(struct sockaddr_in6), request->peer,
                sizeof request->peer, NULL, 0, NI_NUMERICHOST);
    exchange->max_bytes = options->on_headers(request, options->data);

    const char *length = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (!exchange->response && length &&
        strtoull(length, NULL, 10) > exchange->max_bytes + MAX_DISCARDED_BYTES) {
        drop_body(request);
        dispatch(exchange);
    }
}

/* Returns FALSE once the client has sent too much even to discard. */
static gboolean take_body(HttpExchange *exchange, const char *bytes, size_t size)
{
    exchange->n_bytes += size;
    if (exchange->n_bytes > exchange->max_bytes)
        drop_body(&exchange->request);
    if (exchange->request.body)
        g_string_append_len(exchange->request.body, bytes, (gssize)size);
    return exchange->n_bytes <= exchange->max_bytes + MAX_DISCARDED_BYTES;
}

/* libmicrohttpd calls this for the headers, for each piece of the body, at the end of the body, and
 * again when a suspended connection is resumed. */
static MhdResult on_progress(void *server, struct MHD_Connection *connection, const char *path,
                             const char *method, G_GNUC_UNUSED const char *version,
                             const char *bytes, size_t *size, void **state)
{
    HttpExchange *exchange = *state;
    if (!exchange) {
        *state = exchange = g_new(HttpExchange, 1);
        *exchange =
            (HttpExchange){.request = {.method = method, .path = path, .body = g_string_new(NULL)},
                           .server = server,
                           .connection = connection};
        take_headers(exchange);
    } else if (*size > 0) {
        gboolean may_go_on = take_body(exchange, bytes, *size);
        *size = 0;
        return may_go_on ? MHD_YES : MHD_NO;
    } else if (!exchange->response) {
        dispatch(exchange);
    }
    return exchange->response ? MHD_queue_response(connection, exchange->status, exchange->response)
                              : MHD_YES;
}

static void on_completed(G_GNUC_UNUSED void *unused,
                         G_GNUC_UNUSED struct MHD_Connection *connection, void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode cause)
{
    HttpExchange *exchange = *state;
    if (!exchange)
        return;
    g_clear_pointer(&exchange->response, MHD_destroy_response);
    drop_body(&exchange->request);
    g_free(exchange->request.context);
    g_free(exchange);
}

int http_listen(const char *host, const char *port, GError **error)
{
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure) {
        error_input(error, "cannot listen on %s:%s: %s", host, port, gai_strerror(failure));
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    gboolean is_listening =
        (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) ||
        error_system(error, "cannot listen on %s:%s", host, port);
    freeaddrinfo(found);
    if (!is_listening && fd >= 0)
        close(fd);
    return is_listening ? fd : -1;
}

/* Returns the number of connections that the new limit has room for. */
static unsigned raise_descriptor_limit(const HttpServerOptions *options)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, options->max_connections + options->spare_descriptors);
    setrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)(limit.rlim_cur - MIN(options->spare_descriptors, limit.rlim_cur / 2));
}

gboolean http_server_start(int listener, const HttpServerOptions *options, GError **error)
{
    HttpServer *server = g_new(HttpServer, 1);
    *server = (HttpServer){.options = *options};
    gboolean is_in_loop = options->threading == HTTP_IN_MAIN_LOOP;
    unsigned flags = is_in_loop ? MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME
                                : MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD;
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_progress, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_CONNECTION_LIMIT,
        raise_descriptor_limit(options), MHD_OPTION_CONNECTION_TIMEOUT, options->idle_timeout_s,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, options->buffer_bytes, MHD_OPTION_END);
    if (!server->daemon) {
        error_system(error, "cannot start the HTTP server");
        g_free(server);
        return FALSE;
    }
    if (is_in_loop) {
        int epoll_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
        g_unix_fd_add(epoll_fd, G_IO_IN, on_readable, server);
        g_timeout_add_seconds(MAX(1, options->idle_timeout_s / CHECKS_PER_TIMEOUT), on_timer,
                              server);
    }
    return TRUE;
}

static const char *look_up(const HttpRequest *request, enum MHD_ValueKind kind, const char *name)
{
    return MHD_lookup_connection_value(((const HttpExchange *)request)->connection, kind, name);
}

const char *http_header(const HttpRequest *request, const char *name)
{
    return look_up(request, MHD_HEADER_KIND, name);
}

const char *http_cookie(const HttpRequest *request, const char *name)
{
    return look_up(request, MHD_COOKIE_KIND, name);
}

const char *http_query(const HttpRequest *request, const char *name)
{
    return look_up(request, MHD_GET_ARGUMENT_KIND, name);
}

void http_reply(HttpRequest *request, HttpStatus status, const char *content_type,
                const void *bytes, size_t size)
{
    HttpExchange *exchange = (HttpExchange *)request;
    exchange->status = status;
    exchange->response =
        MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    http_reply_add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    if (exchange->is_suspended) {
        MHD_resume_connection(exchange->connection);
        schedule_run(exchange->server);
    }
}

void http_reply_add_header(HttpRequest *request, const char *name, const char *value)
{
    MHD_add_response_header(((HttpExchange *)request)->response, name, value);
}
