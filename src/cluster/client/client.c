#include "cluster/client/client.h"

#include <curl/curl.h>
#include <munge.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/http_status.h"
#include "cluster/client/message_auth.h"

#define CREDENTIAL_LIFE_S 60
#define CONNECT_TIMEOUT_MS 5000L

struct ControllerClient {
    ClusterAddress address;
    CURL *curl;
    SessionKey key;
    guint64 number; /* the sequence number of the last request; 0 without a session */
};

typedef struct {
    long status;
    GString *body;
    char *mac;
} Answer;

static void answer_clear(Answer *answer)
{
    g_string_free(answer->body, TRUE);
    g_free(answer->mac);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

static size_t on_body(char *bytes, size_t size, size_t count, void *answer)
{
    g_string_append_len(((Answer *)answer)->body, bytes, (gssize)(size * count));
    return size * count;
}

static size_t on_header(char *bytes, size_t size, size_t count, void *data)
{
    Answer *answer = data;
    size_t skipped = strlen(HEADER_MAC ":");
    if (size * count > skipped && g_ascii_strncasecmp(bytes, HEADER_MAC ":", skipped) == 0) {
        g_free(answer->mac);
        answer->mac = g_strstrip(g_strndup(bytes + skipped, size * count - skipped));
    }
    return size * count;
}

ControllerClient *controller_client_open(GError **error)
{
    g_autoptr(Config) config = config_load("", CONFIG_SITE, error);
    ClusterAddress address;
    if (!config || !cluster_address_read(&address, config, error))
        return NULL;
    ControllerClient *client = g_new(ControllerClient, 1);
    *client = (ControllerClient){.address = address, .curl = curl_easy_init()};
    curl_easy_setopt(client->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(client->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(client->curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(client->curl, CURLOPT_HEADERFUNCTION, on_header);
    controller_client_set_timeout(client, 60);
    return client;
}

void controller_client_close(ControllerClient *client)
{
    curl_easy_cleanup(client->curl);
    g_free(client);
}

const ClusterAddress *controller_client_address(const ControllerClient *client)
{
    return &client->address;
}

void controller_client_set_timeout(ControllerClient *client, double timeout_s)
{
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT_MS, (long)(timeout_s * 1e3));
}

static char *start_session(ControllerClient *client, GError **error)
{
    if (getrandom(&client->key, sizeof client->key, 0) != sizeof client->key) {
        error_system(error, "cannot make a key");
        return NULL;
    }
    munge_ctx_t context = munge_ctx_create();
    munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, client->address.controller_uid);
    munge_ctx_set(context, MUNGE_OPT_TTL, CREDENTIAL_LIFE_S);
    if (client->address.munge_socket)
        munge_ctx_set(context, MUNGE_OPT_SOCKET, client->address.munge_socket);
    char *credential = NULL;
    if (munge_encode(&credential, context, &client->key, sizeof client->key) != EMUNGE_SUCCESS)
        error_failed(error, "cannot get a MUNGE credential: %s (is munged running?)",
                     munge_ctx_strerror(context));
    munge_ctx_destroy(context);
    return credential;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *name,
                                     const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    return curl_slist_append(headers, line);
}

static gboolean post(ControllerClient *client, const char *path, const char *body, Answer *answer,
                     GError **error)
{
    gboolean is_new = client->number == 0;
    g_autofree char *identity =
        is_new ? start_session(client, error) : message_auth_session(&client->key);
    if (!identity)
        return FALSE;
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, ++client->number);
    g_autofree char *mac =
        message_auth_make(&client->key, client->number, path, body, strlen(body));
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    headers = add_header(headers, "Content-Type", "application/json");
    headers = add_header(headers, is_new ? HEADER_CREDENTIAL : HEADER_SESSION, identity);
    headers = add_header(add_header(headers, HEADER_NUMBER, number), HEADER_MAC, mac);

    const ClusterAddress *address = &client->address;
    g_autofree char *url =
        g_strdup_printf(strchr(address->host, ':') ? "http://[%s]:%s%s" : "http://%s:%s%s",
                        address->host, address->port, path);
    g_string_truncate(answer->body, 0);
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, answer);
    curl_easy_setopt(client->curl, CURLOPT_HEADERDATA, answer);
    CURLcode result = curl_easy_perform(client->curl);
    curl_slist_free_all(headers);
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    return result == CURLE_OK ||
           error_failed(error,
                        "cannot reach the controller at %s:%s: %s (is 'joulery cluster' running?)",
                        address->host, address->port, curl_easy_strerror(result));
}

static json_t *verify_answer(const ControllerClient *client, const Answer *answer, GError **error)
{
    const GString *body = answer->body;
    gboolean is_done = answer->status == HTTP_OK;
    if (answer->status == HTTP_UNAUTHORIZED) {
        g_autofree char *cause = g_strescape(body->str, "'");
        error_failed(error, "the controller does not accept our credentials: %.200s", cause);
        return NULL;
    }
    if (!message_auth_matches(answer->mac, &client->key, client->number,
                              is_done ? MESSAGE_AUTH_REPLY : MESSAGE_AUTH_REFUSAL, body->str,
                              body->len)) {
        error_failed(error, "the answer from %s (HTTP %ld) is not the controller's",
                     client->address.host, answer->status);
        return NULL;
    }
    json_t *reply = is_done ? json_loadb(body->str, body->len, 0, NULL) : NULL;
    if (!reply)
        (answer->status == HTTP_BAD_REQUEST ? error_input : error_failed)(error, "%.2000s",
                                                                          body->str);
    return reply;
}

json_t *controller_client_ask(ControllerClient *client, const char *path, json_t *request,
                              GError **error)
{
    g_autofree char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    g_auto(Answer) answer = {.body = g_string_new(NULL)};
    /* A controller forgets its sessions when it restarts. */
    for (gboolean is_last = FALSE; !is_last;) {
        is_last = client->number == 0;
        if (!post(client, path, body, &answer, error))
            return NULL;
        if (answer.status != HTTP_UNAUTHORIZED)
            break;
        client->number = 0;
    }
    return verify_answer(client, &answer, error);
}

json_t *controller_client_ask_once(const char *path, json_t *request, GError **error)
{
    g_autoptr(json_t) owned = request;
    g_autoptr(ControllerClient) client = controller_client_open(error);
    return client ? controller_client_ask(client, path, json_incref(owned), error) : NULL;
}
