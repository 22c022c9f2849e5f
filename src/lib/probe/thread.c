#include "lib/probe/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/probe/region.h"

_Thread_local Thread *thread_current;

static _Thread_local __attribute__((tls_model("initial-exec"))) const Process *refused_by;
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;

static void thread_free(void *data)
{
    Thread *thread = data;
    thread_current = NULL;
    pthread_setspecific(exit_key, NULL);
    if (thread->process->is_inherited)
        return;
    thread_switch(thread, 0, probe_tick());
    process_release_thread(thread->process, thread->shared);
    process_unref(thread->process);
    free(thread->regions);
    free(thread);
}

static void make_exit_key(void)
{
    pthread_key_create(&exit_key, thread_free);
}

static Thread *thread_new(Process *process)
{
    /* On a cache line of its own, since it is written at every event. */
    _Static_assert(sizeof(Thread) <= 64, "a Thread fits a cache line");
    Thread *thread = process == refused_by ? NULL : aligned_alloc(64, 64);
    ProbeThread *shared = thread ? process_claim_thread(process) : NULL;
    if (!shared) {
        refused_by = process;
        process_unref(process);
        free(thread);
        return NULL;
    }
    *thread =
        (Thread){.process = process, .shared = shared, .is_main = syscall(SYS_gettid) == getpid()};
    return thread;
}

Thread *thread_attach(void)
{
    int saved_errno = errno;
    pthread_once(&exit_key_once, make_exit_key);
    Process *process = process_ref();
    Thread *thread = process ? thread_new(process) : NULL;
    Thread *old = thread_current;
    if (old && thread && old->process->is_inherited)
        region_inherit(thread, old);
    if (old)
        thread_free(old);
    thread_current = thread;
    pthread_setspecific(exit_key, thread);
    errno = saved_errno;
    return thread;
}
