/* Worker threads that take jobs from the database and have a backend run them. */
#pragma once

#include "portal/database.h"
#include "portal/languages.h"
#include "portal/settings.h"

typedef struct Queue Queue;

/* It first collects the results of jobs that a previous server left running. It is never freed. */
Queue *queue_start(const PortalSettings *settings, const Languages *languages,
                   PortalDatabase *database, GError **error);

/* Call it after adding a job. */
void queue_wake(Queue *queue);

/* Why no code can be run, or NULL. */
const char *queue_obstacle(const Queue *queue);

/* How the queue runs jobs, for the server's log. */
const char *queue_description(const Queue *queue);

/* How many jobs it runs at once. */
int queue_concurrency(const Queue *queue);
