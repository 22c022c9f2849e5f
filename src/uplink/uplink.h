/* Asking the controller, as whoever runs this process.
 *
 *     g_autoptr(Uplink) uplink = uplink_open(error);
 *     g_autoptr(json_t) reply = uplink_ask(uplink, "/v1/budget", json_object(), error);
 */
#pragma once

#include "base/json.h"
#include "uplink/address.h"

typedef struct Uplink Uplink;

/* From the site's configuration. Nothing is sent yet. */
Uplink *uplink_open(GError **error);
void uplink_close(Uplink *uplink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uplink, uplink_close)

const ClusterAddress *uplink_address(const Uplink *uplink);

/* How long an answer may take. At first, a minute. */
void uplink_set_patience(Uplink *uplink, double patience_s);

/* Takes the request. Only a reply that the controller made to this very request is returned. */
json_t *uplink_ask(Uplink *uplink, const char *path, json_t *request, GError **error);

/* For a command that asks one thing. */
json_t *uplink_ask_once(const char *path, json_t *request, GError **error);
