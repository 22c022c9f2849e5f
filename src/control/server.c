#include "control/server.h"

#include <errno.h>
#include <glib-unix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "control/lease.h"
#include "wire/client.h"

#define MAX_CLIENTS_PER_USER 64
#define MAX_CLIENTS 512 /* of users, so that descriptors are left for root */

struct Server {
    Node *node;
    int listener;
    guint watch;
    struct sockaddr_un address;
    GPtrArray *clients;
    GSourceFunc on_empty;
    gpointer data;
};

typedef struct {
    Server *server;
    int fd;
    guint watch;
    struct ucred peer;
    Lease *lease;
    gboolean is_reading;
} Client;

typedef json_t *(*Handler)(Client *client, const Request *request, GError **error);

static json_t *describe(Client *client, G_GNUC_UNUSED const Request *request,
                        G_GNUC_UNUSED GError **error)
{
    Node *node = client->server->node;
    g_auto(Claim) claim = claim_of_peer(&node->rules, node->root, &client->peer);
    return lease_offer(node, &claim);
}

static json_t *start_reading(Client *client, G_GNUC_UNUSED const Request *request, GError **error)
{
    Node *node = client->server->node;
    if (!claim_is_administrator(client->peer.uid) &&
        !rules_list_has(node->rules.readers, client->peer.uid)) {
        error_failed(error, "the site does not allow you to read its sensors");
        return NULL;
    }
    if (!client->is_reading) {
        client->is_reading = TRUE;
        node->n_readers++;
        node_update(node, NULL);
    }
    return monitor_describe(node->monitor);
}

static json_t *read_sensors(Client *client, G_GNUC_UNUSED const Request *request, GError **error)
{
    if (client->is_reading)
        return monitor_readings(client->server->node->monitor);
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
    g_auto(Claim) claim = claim_of_peer(&node->rules, node->root, &client->peer);
    client->lease = lease_grant(node, &claim, request, error);
    return client->lease ? lease_describe(client->lease) : NULL;
}

static json_t *release(Client *client, G_GNUC_UNUSED const Request *request,
                       G_GNUC_UNUSED GError **error)
{
    int disturbances = client->lease ? lease_release(g_steal_pointer(&client->lease)) : 0;
    return json_pack("{si so*}", "disturbances", disturbances, "damage",
                     json_text(client->server->node->panel->damage));
}

static const Handler HANDLERS[N_REQUEST_TYPES] = {
    [REQUEST_DESCRIBE] = describe, [REQUEST_CHANNELS] = start_reading,
    [REQUEST_READ] = read_sensors, [REQUEST_APPLY] = apply,
    [REQUEST_RELEASE] = release,
};

static void client_free(gpointer data)
{
    Client *client = data;
    Node *node = client->server->node;
    if (client->lease)
        lease_release(client->lease);
    if (client->is_reading) {
        node->n_readers--;
        node_update(node, NULL);
    }
    g_source_remove(client->watch);
    close(client->fd);
    g_free(client);
}

static gboolean reply(int fd, json_t *answer, const GError *error)
{
    g_autoptr(json_t) message =
        answer ? answer : json_pack("{so}", "error", json_text(error->message));
    char *text = json_dumps(message, JSON_COMPACT);
    gboolean is_sent = text && send(fd, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
    free(text);
    return is_sent;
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
        reply(client->fd, NULL, error);
        return FALSE;
    }
    json_t *answer = HANDLERS[request.type](client, &request, &error);
    return reply(client->fd, answer, error);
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
    return claim_is_administrator(uid) ||
           (n_own < MAX_CLIENTS_PER_USER && server->clients->len < MAX_CLIENTS);
}

static gboolean on_connection(int listener, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
    Server *server = data;
    struct ucred peer;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return G_SOURCE_CONTINUE;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        !has_room(server, peer.uid)) {
        close(fd);
        return G_SOURCE_CONTINUE;
    }
    Client *client = g_new(Client, 1);
    *client = (Client){server, fd, g_unix_fd_add(fd, G_IO_IN | G_IO_HUP, on_client, client), peer};
    g_ptr_array_add(server->clients, client);
    return G_SOURCE_CONTINUE;
}

Server *server_open(Node *node, gboolean is_private, GSourceFunc on_empty, gpointer data,
                    GError **error)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* The caller holds the folder's lock, so a socket that is there is a dead daemon's. */
    if (fd < 0 || !daemon_address(sysroot_folder(node->root), &address) ||
        (unlink(address.sun_path) != 0 && errno != ENOENT) ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(address.sun_path, is_private ? 0600 : 0666) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_system(error, "cannot make the socket");
        return NULL;
    }
    Server *server = g_new(Server, 1);
    *server = (Server){node,
                       fd,
                       g_unix_fd_add(fd, G_IO_IN, on_connection, server),
                       address,
                       g_ptr_array_new_with_free_func(client_free),
                       on_empty,
                       data};
    return server;
}

void server_close(Server *server)
{
    unlink(server->address.sun_path);
    g_source_remove(server->watch);
    close(server->listener);
    g_ptr_array_unref(server->clients);
    g_free(server);
}

guint server_count_clients(const Server *server)
{
    return server->clients->len;
}
