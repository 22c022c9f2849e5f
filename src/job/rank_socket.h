/* The connection between a rank and its node's meter: JSON objects over a Unix socket.
 *
 *     rank                                        meter
 *     {"rank", "environment"}                ->
 *                                            <-   {"handout"}
 *     {"exit_status", "cpu_s", "io_bytes"}   ->
 *                                            <-   {"record", "folder"}, to one rank only
 *
 * The socket has an abstract name, so binding it elects the meter and nothing is left behind.
 * Both ends check that the other is the same user's.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "meter/usage/launch.h"

typedef struct {
    FILE *stream;
    pid_t peer;
} RankSocket;

/* A listening socket, or -1 if the launch has a meter on this node already. */
int rank_socket_listen(const Launch *launch);

/* These return NULL with errno set; EPERM means that the peer is another user's. */
RankSocket *rank_socket_connect(const Launch *launch);
RankSocket *rank_socket_accept(int listener);

void rank_socket_close(RankSocket *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankSocket, rank_socket_close)

/* Takes the message. */
gboolean rank_socket_send(RankSocket *link, json_t *message);

/* NULL if the peer has gone, or is silent for longer than `patience_s`. */
json_t *rank_socket_receive(RankSocket *link, int patience_s);
