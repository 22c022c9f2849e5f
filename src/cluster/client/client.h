/* Requests to the controller, authenticated as this process's user.
 *
 *     g_autoptr(ControllerClient) client = controller_client_open(error);
 *     g_autoptr(json_t) reply = controller_client_ask(client, "/v1/budget", json_object(), error);
 */
#pragma once

#include "base/json.h"
#include "cluster/client/address.h"

typedef struct ControllerClient ControllerClient;

/* Reads the controller's address from joulery.conf. It does not connect yet. */
ControllerClient *controller_client_open(GError **error);
void controller_client_close(ControllerClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ControllerClient, controller_client_close)

const ClusterAddress *controller_client_address(const ControllerClient *client);

/* How long a request may take. The default is a minute. */
void controller_client_set_timeout(ControllerClient *client, double timeout_s);

/* Takes ownership of the request. A reply is accepted only if its HMAC shows that the controller
 * made it for this request. */
json_t *controller_client_ask(ControllerClient *client, const char *path, json_t *request,
                              GError **error);

/* Opens a client, makes one request and closes the client. */
json_t *controller_client_ask_once(const char *path, json_t *request, GError **error);
