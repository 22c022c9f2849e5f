/* Authentication for the controller's HTTP server, which runs in the main loop.
 *
 * A request is passed on only if its HMAC is right and its sequence number is new, and replies get
 * an HMAC too (see cluster/client/message_auth.h). GET /metrics alone is open to anyone.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* An authenticated request that awaits its reply. */
typedef struct ControllerCall ControllerCall;

typedef struct {
    const char *host, *port, *munge_socket;
    uid_t agent_uid; /* may send large bodies, as root may */
    /* Must reply to each call once, now or later. It does not own `request`. */
    void (*on_call)(gpointer data, ControllerCall *call, const char *path, uid_t uid,
                    json_t *request);
    char *(*metrics)(gpointer data);
    gpointer data;
} ControllerHttpOptions;

/* Serves until the process ends. */
gboolean controller_http_start(const ControllerHttpOptions *options, GError **error);

/* Takes ownership of the document. A JSON string is sent as it is, as JSON that is already text. */
void controller_call_reply(ControllerCall *call, json_t *document);
void controller_call_refuse(ControllerCall *call, const GError *error);

/* A WorkDone that replies to the call in `data` with a worker's output or error. */
void controller_call_finish(gpointer call, json_t *input, json_t *output, const GError *error);
