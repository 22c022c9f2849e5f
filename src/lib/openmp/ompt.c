/* The front end for LLVM's and Intel's runtimes: an OMPT tool.
 *
 * Locks are left to the wrappers in gomp.c, since some versions report a failed omp_test_lock as
 * the start of a wait that never ends.
 */
#include <errno.h>
#include <stdlib.h>

#include "lib/openmp/ompt_abi.h"
#include "lib/openmp/team.h"
#include "lib/preload/preload.h"
#include "lib/probe/module.h"

/* What the runtime keeps for us with each task, in an OmptData. Untied tasks change threads. */
typedef struct __attribute__((may_alias)) {
    StateId resume_in;
    StateId waits_from;
    bool is_known;
    bool is_new;
    bool is_waiting;
    bool is_member; /* the implicit task of a region that is timed */
} OmptTask;
_Static_assert(sizeof(OmptTask) == sizeof(OmptData), "a Task fits an OmptData");

typedef struct Region {
    Team team;
    uint64_t all_arrived;
    struct Region *outer;
} Region;

/* The regions that this thread has forked, innermost first. */
static _Thread_local __attribute__((tls_model("initial-exec"))) Region *forked;
static Module runtime; /* empty where it is linked into the program */

static uintptr_t call_site(const void *return_address)
{
    return return_address ? (uintptr_t)return_address - 1 : 0;
}

static void on_parallel_begin(OmptTask *task, const void *frame, OmptData *parallel,
                              unsigned requested, int flags, const void *code)
{
    (void)task, (void)frame, (void)requested;
    parallel->ptr = NULL;
    Thread *thread = thread_self();
    if (!thread || !code || flags & OMPT_PARALLEL_LEAGUE)
        return;
    if (!thread->team && module_holds(&runtime, (uintptr_t)code))
        return; /* the runtime's own helpers, which sleep until the program ends */
    int saved_errno = errno;
    Region *region = malloc(sizeof *region);
    errno = saved_errno;
    if (!region)
        return;
    *region = (Region){team_fork(thread, call_site(code), 0), 0, forked};
    parallel->ptr = forked = region;
}

static void on_implicit_task(int scope, OmptData *parallel, OmptTask *task, unsigned size,
                             unsigned index, int flags)
{
    (void)index;
    if (scope != OMPT_SCOPE_BEGIN || !task)
        return;
    Region *region = flags & OMPT_TASK_IMPLICIT && parallel ? parallel->ptr : NULL;
    Thread *thread = region ? thread_self() : NULL;
    *task = (OmptTask){.is_member = thread && team_enter(&region->team, thread, size)};
}

static void on_parallel_end(OmptData *parallel, OmptTask *task, int flags, const void *code)
{
    (void)task, (void)flags, (void)code;
    Region *region = parallel->ptr;
    if (!region || region != forked)
        return;
    team_join(&region->team, region->all_arrived);
    forked = region->outer;
    free(region);
}

static bool ends_region(int kind, const void *code)
{
    return kind == OMPT_SYNC_BARRIER_IMPLICIT_PARALLEL || kind == OMPT_SYNC_BARRIER_TEAMS ||
           (kind == OMPT_SYNC_BARRIER_IMPLICIT &&
            (!code || (forked && call_site(code) == forked->team.site)));
}

static void on_wait(int kind, int scope, OmptData *parallel, OmptTask *task, const void *code)
{
    (void)parallel;
    Thread *thread = thread_self();
    if (!thread || !task)
        return;
    bool suspends = kind == OMPT_SYNC_TASKWAIT || kind == OMPT_SYNC_TASKGROUP;
    if (scope == OMPT_SCOPE_BEGIN && ends_region(kind, code)) {
        if (task->is_member)
            team_arrive(thread, probe_tick());
    } else if (scope == OMPT_SCOPE_BEGIN) {
        CallSite site = {.kind = suspends ? STATE_TASK_SUSPEND : STATE_BARRIER,
                         .team = 0,
                         .key = call_site(code)};
        task->waits_from = thread_enter(thread, site);
        task->is_waiting = true;
    } else if (task->is_waiting) {
        task->is_waiting = false;
        thread_switch(thread, suspends ? task_resumed(thread, task->waits_from) : task->waits_from,
                      probe_tick());
    } else if (forked && task->is_member) {
        forked->all_arrived = probe_tick();
    }
}

static void on_task_create(OmptTask *parent, const void *frame, OmptTask *task, int flags,
                           int dependent, const void *code)
{
    (void)parent, (void)frame, (void)dependent;
    Thread *thread = flags & (OMPT_TASK_EXPLICIT | OMPT_TASK_TARGET) ? thread_self() : NULL;
    StateId state = thread ? task_state(thread, call_site(code)) : 0;
    *task = (OmptTask){.resume_in = state, .is_known = state, .is_new = true};
}

static void on_task_schedule(OmptTask *prior, int status, OmptTask *next)
{
    (void)status;
    Thread *thread = thread_self();
    if (!thread || !prior || !next) /* a detached task was fulfilled: no thread moves */
        return;
    prior->resume_in = thread->state;
    prior->is_known = true;
    if (!next->is_known)
        return;
    if (next->is_new)
        thread_count(thread, next->resume_in);
    next->is_new = false;
    thread_switch(thread, next->resume_in, probe_tick());
}

static void on_mutex_acquire(int kind, unsigned hint, unsigned how, uint64_t id, const void *code)
{
    (void)hint, (void)how, (void)id;
    Thread *thread = kind >= OMPT_MUTEX_CRITICAL ? thread_self() : NULL;
    if (thread)
        thread->mutex =
            thread_enter(thread, (CallSite){.kind = STATE_LOCK, .team = 0, .key = call_site(code)});
}

static void on_mutex_acquired(int kind, uint64_t id, const void *code)
{
    (void)id, (void)code;
    Thread *thread = kind >= OMPT_MUTEX_CRITICAL ? thread_self() : NULL;
    if (thread)
        thread_switch(thread, thread->mutex, probe_tick());
}

static int initialize(OmptLookup *lookup, int initial_device, OmptData *tool)
{
    (void)initial_device, (void)tool;
    OmptSetCallback *set = (OmptSetCallback *)lookup("ompt_set_callback");
    Thread *thread = thread_self();
    if (!set || !thread)
        return 0;
    if (module_at((uintptr_t)set, &runtime) && !*runtime.path)
        runtime = (Module){0};
    set(OMPT_PARALLEL_BEGIN, (OmptFunction *)on_parallel_begin);
    set(OMPT_PARALLEL_END, (OmptFunction *)on_parallel_end);
    set(OMPT_IMPLICIT_TASK, (OmptFunction *)on_implicit_task);
    set(OMPT_SYNC_REGION_WAIT, (OmptFunction *)on_wait);
    set(OMPT_TASK_CREATE, (OmptFunction *)on_task_create);
    set(OMPT_TASK_SCHEDULE, (OmptFunction *)on_task_schedule);
    set(OMPT_MUTEX_ACQUIRE, (OmptFunction *)on_mutex_acquire);
    set(OMPT_MUTEX_ACQUIRED, (OmptFunction *)on_mutex_acquired);
    process_saw(thread->process, PROBE_SAW_OMPT);
    return 1;
}

static void finalize(OmptData *tool)
{
    (void)tool;
}

EXPORT OmptTool *ompt_start_tool(unsigned version, const char *runtime_version);

OmptTool *ompt_start_tool(unsigned version, const char *runtime_version)
{
    (void)version, (void)runtime_version;
    static OmptTool tool = {initialize, finalize};
    return &tool;
}
