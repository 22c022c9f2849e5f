/* The daemon's socket. Every client is told apart by the kernel's credentials, and a client that
 * stalls, floods or sends rubbish is dropped without holding up the others. */
#pragma once

#include "node/node.h"

typedef struct Server Server;

/* `on_empty`, if not NULL, is called whenever the last client has left. */
Server *server_open(Node *node, gboolean is_private, GSourceFunc on_empty, gpointer data,
                    GError **error);

/* Ends every lease. */
void server_close(Server *server);

guint server_count_clients(const Server *server);
