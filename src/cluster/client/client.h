/* Asking the controller, as whoever runs this process.
 *
 *     g_autoptr(Uplink) uplink = controller_client_open(error);
 *     g_autoptr(json_t) reply = controller_client_ask(uplink, "/v1/budget", json_object(), error);
 */
#pragma once

#include "base/json.h"
#include "cluster/client/address.h"

typedef struct ControllerClient ControllerClient;

/* From the site's configuration. Nothing is sent yet. */
ControllerClient *controller_client_open(GError **error);
void controller_client_close(ControllerClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ControllerClient, controller_client_close)

const ClusterAddress *controller_client_address(const ControllerClient *client);

/* How long an answer may take. At first, a minute. */
void controller_client_set_patience(ControllerClient *client, double patience_s);

/* Takes the request. Only a reply that the controller made to this very request is returned. */
json_t *controller_client_ask(ControllerClient *client, const char *path, json_t *request,
                              GError **error);

/* For a command that asks one thing. */
json_t *controller_client_ask_once(const char *path, json_t *request, GError **error);
