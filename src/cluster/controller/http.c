#include "cluster/controller/http.h"

#include <glib-unix.h>
#include <microhttpd.h>
#include <munge.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "cluster/client/message_auth.h"

#define MAX_AGENT_BODY (48 << 20)
#define MAX_USER_BODY (4 << 20)
#define SESSION_LIFE_S 200
#define CONNECTION_MEMORY (8 << 10)
#define SPARE_DESCRIPTORS 64

#if MHD_VERSION < 0x00097002
#define MhdResult int
#else
#define MhdResult enum MHD_Result
#endif

typedef struct {
    SessionKey key;
    uid_t uid;
    guint64 number;
    int64_t used_ns;
} ClientSession;

struct ControllerHttp {
    ControllerHttpOptions options;
    struct MHD_Daemon *daemon;
    munge_ctx_t munge;
    GHashTable *sessions;
    guint soon;
};

struct ControllerCall {
    ControllerHttp *http;
    struct MHD_Connection *connection;
    ClientSession session; /* with this request's number */
    GString *body;
    gboolean is_suspended;
    struct MHD_Response *response;
    unsigned status;
};

static gboolean run(gpointer data)
{
    ControllerHttp *http = data;
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    http->soon = 0;
    MHD_run(http->daemon);
    if (MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES && wait_ms == 0)
        http->soon = g_idle_add_full(G_PRIORITY_DEFAULT, run, http, NULL);
    return G_SOURCE_REMOVE;
}

static void run_now(ControllerHttp *http)
{
    g_clear_handle_id(&http->soon, g_source_remove);
    run(http);
}

static void respond(ControllerCall *call, unsigned status, const char *message_auth_as,
                    const char *text, size_t size)
{
    call->status = status;
    call->response = MHD_create_response_from_buffer(size, (void *)text, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(call->response, "Content-Type",
                            g_strcmp0(message_auth_as, MESSAGE_AUTH_REPLY) ? "text/plain"
                                                                           : "application/json");
    if (message_auth_as) {
        g_autofree char *mac = message_auth_make(&call->session.key, call->session.number,
                                                 message_auth_as, text, size);
        MHD_add_response_header(call->response, HEADER_MAC, mac);
    }
    if (!call->is_suspended)
        return;
    MHD_resume_connection(call->connection);
    if (!call->http->soon)
        call->http->soon = g_idle_add_full(G_PRIORITY_DEFAULT, run, call->http, NULL);
}

void controller_call_reply(ControllerCall *call, json_t *document)
{
    g_autofree char *dump = json_is_string(document) ? NULL : json_dumps(document, JSON_COMPACT);
    const char *text = json_is_string(document) ? json_string_value(document) : dump;
    respond(call, MHD_HTTP_OK, MESSAGE_AUTH_REPLY, text ? text : "", text ? strlen(text) : 0);
    json_decref(document);
}

void controller_call_refuse(ControllerCall *call, const GError *error)
{
    gboolean is_input = g_error_matches(error, JOULERY_ERROR, JOULERY_ERROR_INPUT);
    respond(call, is_input ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_CONFLICT, MESSAGE_AUTH_REFUSAL,
            error->message, strlen(error->message));
}

void controller_call_finish(gpointer call, G_GNUC_UNUSED json_t *input, json_t *output,
                            const GError *error)
{
    if (error)
        controller_call_refuse(call, error);
    else
        controller_call_reply(call, json_incref(output));
}

static void turn_away(ControllerCall *call, unsigned status, const char *cause)
{
    respond(call, status, NULL, cause, strlen(cause));
}

static const char *header(const ControllerCall *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

/* munged refuses a credential that it has seen before. Returns why not, or NULL. */
static const char *identify(ControllerCall *call)
{
    const char *credential = header(call, HEADER_CREDENTIAL), *name = header(call, HEADER_SESSION);
    const ClientSession *known = name ? g_hash_table_lookup(call->http->sessions, name) : NULL;
    if (known)
        call->session = *known;
    if (known || !credential)
        return known ? NULL : "no such session";

    g_autofree void *payload = NULL;
    int size = 0;
    munge_err_t result =
        munge_decode(credential, call->http->munge, &payload, &size, &call->session.uid, NULL);
    if (result != EMUNGE_SUCCESS || size != sizeof(SessionKey))
        return result != EMUNGE_SUCCESS ? munge_strerror(result) : "not a credential of joulery's";
    call->session.key = *(SessionKey *)payload;
    return NULL;
}

static void begin(ControllerCall *call, const char *path, const char *method)
{
    const ControllerHttpOptions *options = &call->http->options;
    if (strcmp(method, "GET") == 0 && strcmp(path, "/metrics") == 0) {
        g_autofree char *text = options->metrics(options->data);
        turn_away(call, MHD_HTTP_OK, text);
        return;
    }
    const char *cause = identify(call), *length = header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    gboolean is_agent = call->session.uid == 0 || call->session.uid == options->agent_uid;
    if (cause)
        turn_away(call, MHD_HTTP_UNAUTHORIZED, cause);
    else if (!length || header(call, MHD_HTTP_HEADER_TRANSFER_ENCODING) ||
             strtoull(length, NULL, 10) > (is_agent ? MAX_AGENT_BODY : MAX_USER_BODY))
        turn_away(call, MHD_HTTP_BAD_REQUEST, "the request is too large");
}

/* The session is looked up again, since a copy of this request may have come meanwhile. */
static gboolean accept_seal(ControllerCall *call, const char *path)
{
    const char *text = header(call, HEADER_NUMBER);
    guint64 number = text ? strtoull(text, NULL, 10) : 0;
    g_autofree char *name = header(call, HEADER_CREDENTIAL)
                                ? message_auth_session(&call->session.key)
                                : g_strdup(header(call, HEADER_SESSION));
    ClientSession *session = g_hash_table_lookup(call->http->sessions, name);
    if (number <= (session ? session : &call->session)->number ||
        !message_auth_matches(header(call, HEADER_MAC), &call->session.key, number, path,
                              call->body->str, call->body->len))
        return FALSE;
    call->session.number = number;
    call->session.used_ns = clock_now_ns();
    if (!session)
        g_hash_table_insert(call->http->sessions, g_steal_pointer(&name),
                            session = g_new(ClientSession, 1));
    *session = call->session;
    return TRUE;
}

static void complete(ControllerCall *call, const char *path)
{
    const ControllerHttpOptions *options = &call->http->options;
    if (!accept_seal(call, path)) {
        turn_away(call, MHD_HTTP_UNAUTHORIZED, "the seal is wrong, or has been used before");
        return;
    }
    g_autoptr(json_t) request = json_loadb(call->body->str, call->body->len, 0, NULL);
    if (json_is_object(request))
        options->on_call(options->data, call, path, call->session.uid, request);
    else
        turn_away(call, MHD_HTTP_BAD_REQUEST, "the request is not a JSON object");
    if ((call->is_suspended = !call->response))
        MHD_suspend_connection(call->connection);
}

static MhdResult on_request(void *http, struct MHD_Connection *connection, const char *path,
                            const char *method, G_GNUC_UNUSED const char *version,
                            const char *bytes, size_t *size, void **state)
{
    ControllerCall *call = *state;
    if (!call) {
        *state = call = g_new(ControllerCall, 1);
        *call =
            (ControllerCall){.http = http, .connection = connection, .body = g_string_new(NULL)};
        begin(call, path, method);
    } else if (*size > 0) {
        g_string_append_len(call->body, bytes, (gssize)*size);
        *size = 0;
    } else if (!call->response) {
        complete(call, path);
    }
    return call->response ? MHD_queue_response(connection, call->status, call->response) : MHD_YES;
}

static void on_end(G_GNUC_UNUSED void *http, G_GNUC_UNUSED struct MHD_Connection *connection,
                   void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode cause)
{
    ControllerCall *call = *state;
    if (!call)
        return;
    g_clear_pointer(&call->response, MHD_destroy_response);
    g_string_free(call->body, TRUE);
    g_free(call);
}

static gboolean on_ready(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, gpointer http)
{
    run_now(http);
    return G_SOURCE_CONTINUE;
}

static gboolean is_stale(G_GNUC_UNUSED gpointer name, gpointer session,
                         G_GNUC_UNUSED gpointer unused)
{
    return clock_now_ns() - ((ClientSession *)session)->used_ns > SESSION_LIFE_S * NS_PER_S;
}

static gboolean on_upkeep(gpointer data)
{
    ControllerHttp *http = data;
    g_hash_table_foreach_remove(http->sessions, is_stale, NULL);
    run_now(http);
    return G_SOURCE_CONTINUE;
}

/* Every agent keeps a connection open. */
static unsigned raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, 1 << 20);
    setrlimit(RLIMIT_NOFILE, &limit);
    return (unsigned)limit.rlim_cur - SPARE_DESCRIPTORS;
}

ControllerHttp *controller_http_start(const ControllerHttpOptions *options, GError **error)
{
    struct addrinfo *address = NULL;
    int failure = getaddrinfo(options->host, options->port,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (failure) {
        error_input(error, "cannot listen on %s:%s: %s (see [cluster] listen)", options->host,
                    options->port, gai_strerror(failure));
        return NULL;
    }
    g_autofree ControllerHttp *http = g_new0(ControllerHttp, 1);
    http->options = *options;
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME |
            (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0),
        0, NULL, NULL, on_request, http, MHD_OPTION_SOCK_ADDR, address->ai_addr,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, http, MHD_OPTION_CONNECTION_LIMIT,
        raise_descriptor_limit(), MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SESSION_LIFE_S,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_END);
    freeaddrinfo(address);
    if (!http->daemon) {
        error_system(error, "cannot listen on %s:%s", options->host, options->port);
        return NULL;
    }
    http->munge = munge_ctx_create();
    if (options->munge_socket)
        munge_ctx_set(http->munge, MUNGE_OPT_SOCKET, options->munge_socket);
    http->sessions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_unix_fd_add(MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, G_IO_IN,
                  on_ready, http);
    g_timeout_add_seconds(SESSION_LIFE_S / 10, on_upkeep, http);
    return g_steal_pointer(&http);
}
