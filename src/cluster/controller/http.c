#include "cluster/controller/http.h"

#include <munge.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/http/server.h"
#include "cluster/client/message_auth.h"

#define MAX_AGENT_BODY (48 << 20)
#define MAX_USER_BODY (4 << 20)
#define SESSION_TIMEOUT_S 200

/* Every node's agent keeps a connection open, so there are many and each must be small. */
#define MAX_CONNECTIONS (1 << 20)
#define CONNECTION_BUFFER (8 << 10)
#define SPARE_DESCRIPTORS 64

typedef struct {
    SessionKey key;
    uid_t uid;
    guint64 number; /* the sequence number of its latest request */
    int64_t used_ns;
} ClientSession;

typedef struct {
    ControllerHttpOptions options;
    munge_ctx_t munge;
    GHashTable *sessions; /* ClientSession by message_auth_session */
} ControllerHttp;

struct ControllerCall {
    HttpRequest *request;
    ClientSession session; /* a copy, which keeps this request's sequence number */
};

/* For a client that is not authenticated, and so cannot check an HMAC. */
static void reply_unsigned(HttpRequest *request, HttpStatus status, const char *text)
{
    http_reply(request, status, "text/plain", text, strlen(text));
}

static void reply_signed(ControllerCall *call, HttpStatus status, const char *text)
{
    gboolean is_ok = status == HTTP_OK;
    size_t size = strlen(text);
    g_autofree char *mac =
        message_auth_make(&call->session.key, call->session.number,
                          is_ok ? MESSAGE_AUTH_REPLY : MESSAGE_AUTH_REFUSAL, text, size);
    http_reply(call->request, status, is_ok ? "application/json" : "text/plain", text, size);
    http_reply_add_header(call->request, HEADER_MAC, mac);
}

void controller_call_reply(ControllerCall *call, json_t *document)
{
    g_autofree char *dump = json_is_string(document) ? NULL : json_dumps(document, JSON_COMPACT);
    const char *text = json_is_string(document) ? json_string_value(document) : dump;
    reply_signed(call, HTTP_OK, text ? text : "");
    json_decref(document);
}

void controller_call_refuse(ControllerCall *call, const GError *error)
{
    gboolean is_input = g_error_matches(error, JOULERY_ERROR, JOULERY_ERROR_INPUT);
    reply_signed(call, is_input ? HTTP_BAD_REQUEST : HTTP_CONFLICT, error->message);
}

void controller_call_finish(gpointer call, G_GNUC_UNUSED json_t *input, json_t *output,
                            const GError *error)
{
    if (error)
        controller_call_refuse(call, error);
    else
        controller_call_reply(call, json_incref(output));
}

/* Finds the request's session, or starts one from its MUNGE credential; munged refuses a credential
 * that it has seen before. Returns NULL, or the reason why the client is unknown. */
static const char *identify(ControllerHttp *http, const HttpRequest *request,
                            ClientSession *session)
{
    const char *credential = http_header(request, HEADER_CREDENTIAL);
    const char *name = http_header(request, HEADER_SESSION);
    const ClientSession *known = name ? g_hash_table_lookup(http->sessions, name) : NULL;
    if (known) {
        *session = *known;
        return NULL;
    }
    if (!credential)
        return "no such session";

    g_autofree void *payload = NULL;
    int size = 0;
    munge_err_t result =
        munge_decode(credential, http->munge, &payload, &size, &session->uid, NULL);
    if (result != EMUNGE_SUCCESS || size != sizeof(SessionKey))
        return result != EMUNGE_SUCCESS ? munge_strerror(result) : "not a credential of joulery's";
    session->key = *(SessionKey *)payload;
    return NULL;
}

static size_t on_headers(HttpRequest *request, gpointer data)
{
    ControllerHttp *http = data;
    if (strcmp(request->method, "GET") == 0 && strcmp(request->path, "/metrics") == 0) {
        g_autofree char *text = http->options.metrics(http->options.data);
        reply_unsigned(request, HTTP_OK, text);
        return 0;
    }
    ControllerCall *call = request->context = g_new0(ControllerCall, 1);
    call->request = request;
    const char *refusal = identify(http, request, &call->session);
    if (refusal) {
        reply_unsigned(request, HTTP_UNAUTHORIZED, refusal);
        return 0;
    }
    uid_t uid = call->session.uid;
    return uid == 0 || uid == http->options.agent_uid ? MAX_AGENT_BODY : MAX_USER_BODY;
}

/* Checks the HMAC and the sequence number, and records the number in the session. The session is
 * looked up again, because a replay of this request may have come while its body was being read. */
static gboolean verify(ControllerHttp *http, ControllerCall *call)
{
    const HttpRequest *request = call->request;
    const char *text = http_header(request, HEADER_NUMBER);
    guint64 number = text ? strtoull(text, NULL, 10) : 0;
    g_autofree char *name = http_header(request, HEADER_CREDENTIAL)
                                ? message_auth_session(&call->session.key)
                                : g_strdup(http_header(request, HEADER_SESSION));
    ClientSession *session = g_hash_table_lookup(http->sessions, name);
    if (number <= (session ? session : &call->session)->number ||
        !message_auth_matches(http_header(request, HEADER_MAC), &call->session.key, number,
                              request->path, request->body->str, request->body->len))
        return FALSE;
    call->session.number = number;
    call->session.used_ns = clock_now_ns();
    if (!session)
        g_hash_table_insert(http->sessions, g_steal_pointer(&name),
                            session = g_new(ClientSession, 1));
    *session = call->session;
    return TRUE;
}

static void on_request(HttpRequest *request, gpointer data)
{
    ControllerHttp *http = data;
    ControllerCall *call = request->context;
    if (!request->body) {
        reply_unsigned(request, HTTP_BAD_REQUEST, "the request is too large");
        return;
    }
    if (!verify(http, call)) {
        reply_unsigned(request, HTTP_UNAUTHORIZED, "the HMAC is wrong, or the request is a replay");
        return;
    }
    g_autoptr(json_t) document = json_loadb(request->body->str, request->body->len, 0, NULL);
    if (json_is_object(document))
        http->options.on_call(http->options.data, call, request->path, call->session.uid, document);
    else
        reply_unsigned(request, HTTP_BAD_REQUEST, "the request is not a JSON object");
}

static gboolean has_expired(G_GNUC_UNUSED gpointer name, gpointer session,
                            G_GNUC_UNUSED gpointer unused)
{
    return clock_now_ns() - ((ClientSession *)session)->used_ns > SESSION_TIMEOUT_S * NS_PER_S;
}

static gboolean expire_sessions(gpointer sessions)
{
    g_hash_table_foreach_remove(sessions, has_expired, NULL);
    return G_SOURCE_CONTINUE;
}

gboolean controller_http_start(const ControllerHttpOptions *options, GError **error)
{
    static ControllerHttp http;
    int listener = http_listen(options->host, options->port, error);
    if (listener < 0) {
        g_prefix_error(error, "[cluster] listen: ");
        return FALSE;
    }
    http = (ControllerHttp){.options = *options,
                            .munge = munge_ctx_create(),
                            .sessions =
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    if (options->munge_socket)
        munge_ctx_set(http.munge, MUNGE_OPT_SOCKET, options->munge_socket);
    g_timeout_add_seconds(SESSION_TIMEOUT_S / 10, expire_sessions, http.sessions);
    return http_server_start(listener,
                             &(HttpServerOptions){.on_headers = on_headers,
                                                  .on_request = on_request,
                                                  .data = &http,
                                                  .threading = HTTP_IN_MAIN_LOOP,
                                                  .max_connections = MAX_CONNECTIONS,
                                                  .spare_descriptors = SPARE_DESCRIPTORS,
                                                  .idle_timeout_s = SESSION_TIMEOUT_S,
                                                  .buffer_bytes = CONNECTION_BUFFER},
                             error);
}
