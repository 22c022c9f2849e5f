#include "base/unix_socket.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

/* Closes the descriptor without changing errno, and returns -1. */
static int close_failed(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* Makes an unconnected socket and its address. An abstract name starts with a NUL, and a path ends
 * with one. */
static int open_socket(const UnixSocket *where, struct sockaddr_un *address, socklen_t *size)
{
    size_t length = strlen(where->name);
    if (length >= sizeof address->sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + (where->is_abstract ? 1 : 0), where->name, length);
    *size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length + 1);
    return socket(AF_UNIX, where->type | SOCK_CLOEXEC, 0);
}

static int check_peer(int fd, AllowedPeers allowed, struct ucred *peer)
{
    struct ucred found;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &found, &(socklen_t){sizeof found}) != 0)
        return close_failed(fd);
    if (allowed != PEER_ANY_USER && found.uid != geteuid() &&
        !(allowed == PEER_SAME_USER_OR_ROOT && found.uid == 0)) {
        errno = EPERM;
        return close_failed(fd);
    }
    if (peer)
        *peer = found;
    return fd;
}

int unix_socket_listen(const UnixSocket *where)
{
    struct sockaddr_un address;
    socklen_t size = 0;
    int fd = open_socket(where, &address, &size);
    if (fd < 0)
        return -1;
    /* Nobody can connect before listen, so the permissions are in place in time. */
    if (bind(fd, (struct sockaddr *)&address, size) != 0 ||
        (!where->is_abstract && chmod(where->name, where->mode) != 0) || listen(fd, SOMAXCONN) != 0)
        return close_failed(fd);
    return fd;
}

int unix_socket_accept(int listener, int flags, AllowedPeers allowed, struct ucred *peer)
{
    int fd = accept4(listener, NULL, NULL, flags | SOCK_CLOEXEC);
    return fd < 0 ? -1 : check_peer(fd, allowed, peer);
}

int unix_socket_connect(const UnixSocket *where, AllowedPeers allowed, struct ucred *peer)
{
    struct sockaddr_un address;
    socklen_t size = 0;
    int fd = open_socket(where, &address, &size);
    if (fd < 0)
        return -1;
    struct timeval timeout = {.tv_sec = where->timeout_s};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(fd, (struct sockaddr *)&address, size) != 0)
        return close_failed(fd);
    return check_peer(fd, allowed, peer);
}
