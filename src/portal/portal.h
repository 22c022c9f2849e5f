/* The server of `joulery serve`. Once started, it is never freed. */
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
    char *token;                                      /* the owner's */
    char *proxy_secret;                               /* NULL unless a proxy authenticates users */
    char *cookie;                                     /* the session cookie's name */
    Throttle *requests, *submissions;                 /* by user */
    Throttle *failures_by_name, *failures_by_address; /* wrong passwords and tokens */
} Portal;

/* `token` may be NULL, for a random one. */
Portal *portal_start(const PortalSettings *settings, const char *token, GError **error);

/* The URL at which users reach it, ending in a slash. */
char *portal_url(const Portal *portal);
