/* The controller's HTTP server, in the main loop. It hands on only requests whose seal is right and
 * new (see cluster/client/message_auth.h), and seals the replies. GET /metrics alone needs no seal.
 */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* A request that awaits its reply. */
typedef struct ControllerCall ControllerCall;

typedef struct {
    const char *host, *port, *munge_socket;
    uid_t agent_uid; /* may, like root, send large bodies and keep its session */
    /* It replies to each call once, at once or later. The request lasts until it returns. */
    void (*on_call)(gpointer data, ControllerCall *call, const char *path, uid_t uid,
                    json_t *request);
    char *(*metrics)(gpointer data);
    gpointer data;
} ControllerHttpOptions;

typedef struct ControllerHttp ControllerHttp;

/* It serves until the process ends. */
ControllerHttp *controller_http_start(const ControllerHttpOptions *options, GError **error);

/* Takes the document. A JSON string is sent as the text that it holds. */
void controller_call_reply(ControllerCall *call, json_t *document);
void controller_call_refuse(ControllerCall *call, const GError *error);

/* A WorkDone whose data is a call. */
void controller_call_finish(gpointer call, json_t *input, json_t *output, const GError *error);
