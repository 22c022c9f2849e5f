#include "job/rank_socket.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/unix_socket.h"

static char *socket_name(const Launch *launch)
{
    return g_strdup_printf("joulery/%u/%08x/%s", geteuid(), g_str_hash(launch_node_name()),
                           launch->key);
}

static RankSocket *adopt(int fd, const struct ucred *peer)
{
    if (fd < 0)
        return NULL;
    RankSocket *link = g_new(RankSocket, 1);
    *link = (RankSocket){fdopen(fd, "r"), peer->pid};
    return link;
}

int rank_socket_listen(const Launch *launch)
{
    g_autofree char *name = socket_name(launch);
    UnixSocket where = {.name = name, .is_abstract = TRUE, .type = SOCK_STREAM};
    return unix_socket_listen(&where);
}

RankSocket *rank_socket_connect(const Launch *launch)
{
    g_autofree char *name = socket_name(launch);
    UnixSocket where = {.name = name, .is_abstract = TRUE, .type = SOCK_STREAM};
    struct ucred peer;
    return adopt(unix_socket_connect(&where, PEER_SAME_USER, &peer), &peer);
}

RankSocket *rank_socket_accept(int listener)
{
    struct ucred peer;
    return adopt(unix_socket_accept(listener, 0, PEER_SAME_USER, &peer), &peer);
}

void rank_socket_close(RankSocket *link)
{
    fclose(link->stream);
    g_free(link);
}

gboolean rank_socket_send(RankSocket *link, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    gboolean is_sent = text && send(fileno(link->stream), text, strlen(text), MSG_NOSIGNAL) ==
                                   (ssize_t)strlen(text);
    free(text);
    json_decref(message);
    return is_sent;
}

json_t *rank_socket_receive(RankSocket *link, int patience_s)
{
    struct timeval patience = {patience_s};
    setsockopt(fileno(link->stream), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return json_loadf(link->stream, JSON_DISABLE_EOF_CHECK, NULL);
}
