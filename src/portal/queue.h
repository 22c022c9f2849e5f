/* The threads that take jobs from the database, one at a time each, and have a backend run them. */
#pragma once

#include "portal/database.h"
#include "portal/languages.h"
#include "portal/settings.h"

typedef struct Queue Queue;

/* It first settles the jobs that an earlier server left running, and lasts as long as the process.
 */
Queue *queue_start(const PortalSettings *settings, const Languages *languages,
                   PortalDatabase *database, GError **error);

/* Says that a job has been added. */
void queue_wake(Queue *queue);

/* Why no code can be run, or NULL. */
const char *queue_obstacle(const Queue *queue);

/* How the queue runs jobs, for the server's log. */
const char *queue_description(const Queue *queue);

/* How many jobs it runs at once. */
int queue_width(const Queue *queue);
