/* The daemon's socket. Clients are identified by their peer credentials. A client that stalls,
 * floods or sends invalid requests is dropped without delaying the others. */
#pragma once

#include "node/node.h"

typedef struct Server Server;

/* `on_empty`, if not NULL, is called whenever the last client has left. */
Server *server_open(Node *node, gboolean is_private, GSourceFunc on_empty, gpointer data,
                    GError **error);

/* Ends every lease. */
void server_close(Server *server);

guint server_count_clients(const Server *server);
