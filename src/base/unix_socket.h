/* Unix domain sockets that check the user at the other end.
 *
 *     UnixSocket where = {.name = "joulery-example", .is_abstract = TRUE, .type = SOCK_STREAM};
 *     int fd = unix_socket_connect(&where, PEER_SAME_USER, NULL);
 *
 * Each function returns a close-on-exec descriptor, or -1 with errno set. EPERM means that the
 * peer is not among the allowed users. `peer` receives its credentials, and may be NULL.
 */
#pragma once

#include <glib.h>
#include <sys/socket.h>

typedef struct {
    const char *name;     /* a path, or a name in the abstract namespace (see unix(7)) */
    gboolean is_abstract; /* no file exists, and the name is freed when the listener closes */
    int type;             /* as for socket(2), so it may include SOCK_NONBLOCK */
    mode_t mode;          /* the permissions that a listener gives to a path */
    int timeout_s;        /* for a client's connect, send and recv; 0 for none */
} UnixSocket;

typedef enum {
    PEER_SAME_USER,
    PEER_SAME_USER_OR_ROOT,
    PEER_ANY_USER,
} AllowedPeers;

/* Fails with EADDRINUSE if the name is taken. */
int unix_socket_listen(const UnixSocket *where);

/* `flags` is 0 or SOCK_NONBLOCK. */
int unix_socket_accept(int listener, int flags, AllowedPeers allowed, struct ucred *peer);

int unix_socket_connect(const UnixSocket *where, AllowedPeers allowed, struct ucred *peer);
