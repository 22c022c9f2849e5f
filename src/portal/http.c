#include "portal/http.h"

#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"

#define MOST_CONNECTIONS 2000U
#define IDLE_S 30U

/* A client that is cut off while it sends sees no reply, so a body is read well past the limit. */
#define MOST_DISCARDED (64 << 20)

#if MHD_VERSION < 0x00097002
#define MhdResult int
#else
#define MhdResult enum MHD_Result
#endif

static PortalCall *portal_call_new(struct MHD_Connection *connection, const char *method,
                                   const char *path)
{
    PortalCall *call = g_new(PortalCall, 1);
    *call = (PortalCall){
        .method = method, .path = path, .body = g_string_new(NULL), .connection = connection};
    getnameinfo(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        sizeof(struct sockaddr_in6), call->peer, sizeof call->peer, NULL, 0, NI_NUMERICHOST);
    return call;
}

static void drop_body(PortalCall *call)
{
    if (call->body)
        g_string_free(g_steal_pointer(&call->body), TRUE);
}

static MhdResult on_request(void *data, struct MHD_Connection *connection, const char *path,
                            const char *method, G_GNUC_UNUSED const char *version,
                            const char *bytes, size_t *size, void **state)
{
    const PortalHttp *http = data;
    PortalCall *call = *state;
    if (!call) {
        *state = call = portal_call_new(connection, method, path);
        const char *length = portal_call_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
        if (!length || strtoull(length, NULL, 10) <= http->most_bytes + MOST_DISCARDED)
            return MHD_YES;
        drop_body(call);
    } else if (*size > 0) {
        if ((call->n_bytes += *size) > http->most_bytes)
            drop_body(call);
        else
            g_string_append_len(call->body, bytes, (gssize)*size);
        *size = 0;
        return call->n_bytes <= http->most_bytes + MOST_DISCARDED ? MHD_YES : MHD_NO;
    }
    http->handler(call, http->data);
    return MHD_queue_response(connection, call->status, call->response);
}

static void on_end(G_GNUC_UNUSED void *http, G_GNUC_UNUSED struct MHD_Connection *connection,
                   void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode cause)
{
    PortalCall *call = *state;
    if (!call)
        return;
    g_clear_pointer(&call->response, MHD_destroy_response);
    drop_body(call);
    g_free(call);
}

static void describe_listener(PortalHttp *http, const char *host)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char number[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(http->listener, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, number, sizeof number, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    http->port = (int)strtol(port, NULL, 10);
    http->is_loopback = g_str_has_prefix(number, "127.") || strcmp(number, "::1") == 0;
    http->is_everywhere = strcmp(number, "0.0.0.0") == 0 || strcmp(number, "::") == 0;
    http->host = http->is_everywhere ? g_strdup(g_get_host_name())
                                     : g_strdup_printf(strchr(host, ':') ? "[%s]" : "%s", host);
}

gboolean http_listen(PortalHttp *http, const char *address, GError **error)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    g_autofree char *host =
        colon > address ? g_strndup(address, colon - address) : g_strdup("127.0.0.1");
    g_strstrip(g_strdelimit(host, "[]", ' '));
    if (!g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, NULL, NULL))
        return error_input(error, "--listen: '%s' is not HOST:PORT, such as 127.0.0.1:8790",
                           address);
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return error_input(error, "--listen: %s: %s", host, gai_strerror(failure));

    http->listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(http->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    gboolean is_bound =
        (bind(http->listener, found->ai_addr, found->ai_addrlen) == 0 &&
         listen(http->listener, SOMAXCONN) == 0) ||
        error_system(error, "give --listen another address, since it cannot use %s", address);
    freeaddrinfo(found);
    if (is_bound)
        describe_listener(http, host);
    return is_bound;
}

gboolean portal_http_start(PortalHttp *http, GError **error)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MIN(files.rlim_max, 2 * MOST_CONNECTIONS);
    setrlimit(RLIMIT_NOFILE, &files);
    return MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL,
                            NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET, http->listener,
                            MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_CONNECTION_LIMIT,
                            (unsigned)files.rlim_cur / 2, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S,
                            MHD_OPTION_END) ||
           error_system(error, "cannot start the HTTP server");
}

const char *portal_call_header(const PortalCall *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

const char *portal_call_cookie(const PortalCall *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_COOKIE_KIND, name);
}

const char *portal_call_query(const PortalCall *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
}

void portal_call_reply(PortalCall *call, unsigned status, const char *type, const void *bytes,
                       size_t size)
{
    call->status = status;
    call->response = MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    portal_call_add_header(call, MHD_HTTP_HEADER_CONTENT_TYPE, type);
}

void portal_call_add_header(PortalCall *call, const char *name, const char *value)
{
    MHD_add_response_header(call->response, name, value);
}
