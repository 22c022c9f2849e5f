#include "job/rank_socket.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int attach(const Launch *launch, gboolean listens)
{
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "joulery/%u/%08x/%s", geteuid(),
               g_str_hash(launch_node_name()), launch->key);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (listens ? bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0
                : connect(fd, (struct sockaddr *)&address, size) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static RankSocket *adopt(int fd)
{
    struct ucred peer;
    if (fd < 0)
        return NULL;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.uid != geteuid()) {
        close(fd);
        errno = EPERM;
        return NULL;
    }
    RankSocket *link = g_new(RankSocket, 1);
    *link = (RankSocket){fdopen(fd, "r"), peer.pid};
    return link;
}

int rank_socket_listen(const Launch *launch)
{
    return attach(launch, TRUE);
}

RankSocket *rank_socket_connect(const Launch *launch)
{
    return adopt(attach(launch, FALSE));
}

RankSocket *rank_socket_accept(int listener)
{
    return adopt(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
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
