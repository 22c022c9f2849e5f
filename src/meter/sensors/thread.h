#pragma once

#include <glib.h>
#include <signal.h>

/* Starts a thread that takes no signals: they are the job's, and the main thread passes them on.
 * NULL where no more threads may be started. */
static inline GThread *thread_start(const char *name, GThreadFunc function, gpointer data)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *thread = g_thread_try_new(name, function, data, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}
