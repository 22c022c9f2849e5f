/* The server of `joulery serve`. Once started, it and all that it holds last as long as the
 * process. */
#pragma once

#include "base/http/server.h"
#include "portal/listener.h"
#include "portal/queue.h"
#include "portal/throttle.h"

typedef struct {
    const PortalSettings *settings;
    Languages *languages;
    PortalDatabase *database;
    Queue *queue;
    PortalListener listener;
    char *token;                         /* the owner's */
    char *proxy_secret;                  /* NULL unless a proxy says who is asking */
    char *cookie;                        /* its name */
    Throttle *requests, *submissions;    /* by user */
    Throttle *guesses_at, *guesses_from; /* wrong passwords by name, and wrong secrets by address */
} Portal;

/* `token` may be NULL, for a random one. */
Portal *portal_start(const PortalSettings *settings, const char *token, GError **error);

/* Where users find it, ending in a slash. */
char *portal_url(const Portal *portal);
