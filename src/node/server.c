#include "node/server.h"

#include <errno.h>
#include <glib-unix.h>

#include "base/error.h"
#include "base/protocol/client.h"
#include "base/protocol/reply.h"
#include "base/unix_socket.h"
#include "base/users.h"
#include "node/jobs.h"
#include "node/unused.h"

#define MAX_CLIENTS_PER_USER 64
#define MAX_CLIENTS 512 /* for ordinary users, so that descriptors are left for root */

struct Server {
    Node *node;
    Jobs *jobs; /* NULL outside a cluster */
    int listener;
    guint watch;
    char *socket_path;
    GPtrArray *clients;
    GSourceFunc on_empty;
    gpointer data;
    uid_t agent;
};

typedef struct {
    Server *server;
    int fd;
    guint watch;
    struct ucred peer;
    gboolean is_agent;
    Lease *lease;
    json_t *channels; /* as they were described to it; NULL unless it reads them */
    int attachment;   /* a descriptor to send with the reply, or -1 */
} Client;

typedef json_t *(*RequestHandler)(Client *client, const Request *request, GError **error);

static json_t *describe(Client *client, G_GNUC_UNUSED const Request *request,
                        G_GNUC_UNUSED GError **error)
{
    Node *node = client->server->node;
    g_auto(ClientRights) rights = rights_of_peer(&node->rules, node->root, &client->peer);
    node_update_knobs(node);
    return lease_offer(node, &rights);
}

static json_t *start_reading(Client *client, G_GNUC_UNUSED const Request *request, GError **error)
{
    Node *node = client->server->node;
    if (!rights_is_administrator(client->peer.uid) &&
        !users_list_has(node->rules.readers, client->peer.uid)) {
        error_failed(error, "the site does not allow you to read its sensors");
        return NULL;
    }
    if (!client->channels) {
        node_update_devices(node);
        node->n_readers++;
        node_update(node, NULL);
        client->channels = monitor_describe(node->monitor);
    }
    return json_incref(client->channels);
}

static json_t *read_sensors(Client *client, G_GNUC_UNUSED const Request *request, GError **error)
{
    if (client->channels)
        return monitor_readings(client->server->node->monitor, client->channels);
    error_failed(error, "ask for the channels first");
    return NULL;
}

static json_t *apply(Client *client, const Request *request, GError **error)
{
    Node *node = client->server->node;
    if (client->lease || settings_are_empty(&request->settings)) {
        error_failed(error, "a connection takes one lease, of at least one setting");
        return NULL;
    }
    g_auto(ClientRights) rights = rights_of_peer(&node->rules, node->root, &client->peer);
    client->lease = lease_grant(node, &rights, request, error);
    return client->lease ? lease_describe(client->lease) : NULL;
}

static json_t *release(Client *client, G_GNUC_UNUSED const Request *request,
                       G_GNUC_UNUSED GError **error)
{
    json_t *outcome =
        client->lease ? lease_release(g_steal_pointer(&client->lease)) : json_object();
    json_object_set_new(outcome, "damage",
                        json_text(client->server->node->knob_set->restore_error));
    return outcome;
}

static json_t *handle_job(Client *client, const Request *request, G_GNUC_UNUSED GError **error)
{
    return jobs_handle(client->server->jobs, request, client->fd, &client->attachment);
}

static json_t *report_status(Client *client, G_GNUC_UNUSED const Request *request,
                             G_GNUC_UNUSED GError **error)
{
    Server *server = client->server;
    json_t *status = json_object();
    jobs_describe(server->jobs, status);
    node_describe(server->node, status);
    json_object_set_new(status, "unused", unused_sensors_and_settings(server->node));
    if (jobs_need_settings(server->jobs))
        json_object_set_new(status, "offer", lease_offer(server->node, &(ClientRights){0}));
    return status;
}

static json_t *take_grant(Client *client, const Request *request, GError **error)
{
    Server *server = client->server;
    /* Ignore a grant for idling: the controller sent it before it knew of the job. */
    if (request->grant.is_for_idling && server->node->n_jobs > 0)
        return json_object();
    gboolean is_held = grant_take(&server->node->grant, &request->grant, error) &&
                       node_update(server->node, error);
    jobs_recheck(server->jobs);
    return is_held ? json_object() : NULL;
}

typedef enum {
    FOR_ANYONE,
    FOR_AGENT,
    FOR_ROOT,
} RequestAccess;

/* A handler that returns NULL and no error replies later. */
static const struct {
    RequestHandler handle;
    RequestAccess access_level;
} HANDLERS[N_REQUEST_TYPES] = {
    [REQUEST_DESCRIBE] = {describe, FOR_ANYONE},
    [REQUEST_CHANNELS] = {start_reading, FOR_ANYONE},
    [REQUEST_READ] = {read_sensors, FOR_ANYONE},
    [REQUEST_APPLY] = {apply, FOR_ANYONE},
    [REQUEST_RELEASE] = {release, FOR_ANYONE},
    [REQUEST_JOB_START] = {handle_job, FOR_ROOT},
    [REQUEST_STEP_START] = {handle_job, FOR_ROOT},
    [REQUEST_STEP_END] = {handle_job, FOR_ROOT},
    [REQUEST_JOB_REPORT] = {handle_job, FOR_ROOT},
    [REQUEST_JOB_STOP] = {handle_job, FOR_AGENT},
    [REQUEST_WATCH] = {handle_job, FOR_AGENT},
    [REQUEST_STATUS] = {report_status, FOR_AGENT},
    [REQUEST_JOB_SETTINGS] = {handle_job, FOR_AGENT},
    [REQUEST_JOB_RESIZE] = {handle_job, FOR_AGENT},
    [REQUEST_JOB_TOTAL] = {handle_job, FOR_AGENT},
    [REQUEST_GRANT] = {take_grant, FOR_AGENT},
    [REQUEST_SPOOL_NEXT] = {handle_job, FOR_AGENT},
    [REQUEST_SPOOL_DROP] = {handle_job, FOR_AGENT},
};

static gboolean check_access(const Client *client, RequestAccess access_level, GError **error)
{
    if (access_level == FOR_ANYONE)
        return TRUE;
    if (!client->server->jobs)
        return error_failed(
            error,
            "this jouleryd is not part of a cluster (set [cluster] controller in joulery.conf)");
    return rights_is_administrator(client->peer.uid) ||
           (access_level == FOR_AGENT && client->is_agent) ||
           error_failed(error, "only root may do that");
}

static void client_free(gpointer data)
{
    Client *client = data;
    Node *node = client->server->node;
    if (client->lease)
        json_decref(lease_release(client->lease));
    if (client->channels) {
        json_decref(client->channels);
        node->n_readers--;
        node_update(node, NULL);
    }
    g_source_remove(client->watch);
    close(client->fd);
    g_free(client);
}

static gboolean refuse_request(const Client *client, const GError *error)
{
    return reply_send(client->fd, json_pack("{so}", "error", json_text(error->message)), -1);
}

/* MSG_TRUNC gives the size that was sent, so a longer message is not mistaken for a request. */
static gboolean serve(Client *client)
{
    Request request;
    g_autoptr(GError) error = NULL;
    ssize_t size = recv(client->fd, &request, sizeof request, MSG_DONTWAIT | MSG_TRUNC);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    if (!request_is_valid(&request, (size_t)size)) {
        error_failed(&error, "jouleryd " JOULERY_VERSION
                             " does not understand the request (use the same version of joulery)");
        refuse_request(client, error);
        return FALSE;
    }
    client->attachment = -1;
    json_t *answer = check_access(client, HANDLERS[request.type].access_level, &error)
                         ? HANDLERS[request.type].handle(client, &request, &error)
                         : NULL;
    gboolean is_sent = answer ? reply_send(client->fd, answer, client->attachment)
                              : !error || refuse_request(client, error);
    if (client->attachment >= 0)
        close(client->attachment);
    return is_sent;
}

static gboolean on_client(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    Client *client = data;
    Server *server = client->server;
    if (serve(client))
        return G_SOURCE_CONTINUE;
    g_ptr_array_remove_fast(server->clients, client);
    if (server->clients->len == 0 && server->on_empty)
        server->on_empty(server->data);
    return G_SOURCE_REMOVE;
}

static gboolean has_room(const Server *server, uid_t uid)
{
    guint n_own = 0;
    for (guint i = 0; i < server->clients->len; i++)
        n_own += ((Client *)server->clients->pdata[i])->peer.uid == uid;
    return rights_is_administrator(uid) || uid == server->agent ||
           (n_own < MAX_CLIENTS_PER_USER && server->clients->len < MAX_CLIENTS);
}

static gboolean on_connection(int listener, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    Server *server = data;
    struct ucred peer;
    int fd = unix_socket_accept(listener, SOCK_NONBLOCK, PEER_ANY_USER, &peer);
    if (fd < 0)
        return G_SOURCE_CONTINUE;
    if (!has_room(server, peer.uid)) {
        close(fd);
        return G_SOURCE_CONTINUE;
    }
    Client *client = g_new(Client, 1);
    *client = (Client){.server = server,
                       .fd = fd,
                       .watch = g_unix_fd_add(fd, G_IO_IN | G_IO_HUP, on_client, client),
                       .peer = peer};
    client->is_agent = peer.uid == server->agent;
    g_ptr_array_add(server->clients, client);
    return G_SOURCE_CONTINUE;
}

Server *server_open(Node *node, gboolean is_private, GSourceFunc on_empty, gpointer data,
                    GError **error)
{
    g_autofree char *path = daemon_socket_path(sysroot_folder(node->root));
    /* The caller holds the folder's lock, so a socket that is there is a dead daemon's. */
    unlink(path);
    int fd = unix_socket_listen(&(UnixSocket){
        .name = path, .type = SOCK_SEQPACKET | SOCK_NONBLOCK, .mode = is_private ? 0600 : 0666});
    if (fd < 0) {
        error_system(error, "cannot make the socket");
        return NULL;
    }
    Server *server = g_new(Server, 1);
    *server = (Server){.node = node,
                       .jobs = node->rules.is_in_cluster ? jobs_open(node) : NULL,
                       .listener = fd,
                       .watch = g_unix_fd_add(fd, G_IO_IN, on_connection, server),
                       .socket_path = g_steal_pointer(&path),
                       .clients = g_ptr_array_new_with_free_func(client_free),
                       .on_empty = on_empty,
                       .data = data};
    if (!server->jobs || !user_find(node->rules.agent_user, &server->agent))
        server->agent = 0;
    return server;
}

void server_close(Server *server)
{
    unlink(server->socket_path);
    g_free(server->socket_path);
    g_source_remove(server->watch);
    close(server->listener);
    g_ptr_array_unref(server->clients);
    g_clear_pointer(&server->jobs, jobs_close);
    g_free(server);
}

guint server_count_clients(const Server *server)
{
    return server->clients->len;
}
