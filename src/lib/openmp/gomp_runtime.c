#include "lib/openmp/gomp_runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/probe/module.h"

/* Every OpenMP runtime defines this, and so do libraries of OpenMP stubs. */
#define ANY_RUNTIME_SYMBOL "omp_set_lock"

typedef struct Caller {
    Module module;
    GompRuntime runtime;
    struct Caller *next;
} Caller;

const GompRuntime *gomp_global_runtime;

static Caller *_Atomic callers;
static _Thread_local __attribute__((tls_model("initial-exec"))) const Caller *last_caller;
static Module probe;

/* Resolves every entry point now, on the thread that starts the first team. Workers that did so
 * later could deadlock on the dynamic loader's lock. */
static void load(GompRuntime *runtime, void *handle)
{
    runtime->has_ompt = dlsym(handle, "__kmpc_fork_call");
#define LOAD(name) *(void **)&runtime->name = dlsym(handle, #name);
#define LOAD_WAIT(name, kind, in_ompt) LOAD(name)
    LOAD(omp_get_num_threads)
    GOMP_PARALLELS(LOAD)
    GOMP_TASKS(LOAD)
    GOMP_WAITS(LOAD_WAIT)
    dlerror();
}

/* With two runtimes in the global scope, the one that has GCC's entry points decides. */
static bool starts_teams_with_ompt(const GompRuntime *runtime)
{
    Module module;
    return module_at((uintptr_t)runtime->GOMP_parallel, &module) &&
           module_holds(&module, (uintptr_t)dlsym(RTLD_NEXT, "__kmpc_fork_call"));
}

__attribute__((constructor)) static void find_global_runtime(void)
{
    static GompRuntime runtime;
    int saved_errno = errno;
    module_at((uintptr_t)find_global_runtime, &probe);
    if (dlsym(RTLD_NEXT, "GOMP_parallel")) {
        load(&runtime, RTLD_NEXT);
        runtime.has_ompt = starts_teams_with_ompt(&runtime);
        gomp_global_runtime = &runtime;
    }
    dlerror();
    errno = saved_errno;
}

const GompRuntime *gomp_private_runtime(uintptr_t address)
{
    /* A tail call from an outlined function seems to come from the probe. */
    const Caller *last = last_caller;
    if (last && (module_holds(&last->module, address) || module_holds(&probe, address)))
        return &last->runtime;
    for (const Caller *caller = callers; caller; caller = caller->next) {
        if (module_holds(&caller->module, address))
            return &(last_caller = caller)->runtime;
    }

    int saved_errno = errno;
    static Caller spare;
    Caller *caller = calloc(1, sizeof *caller);
    if (!caller)
        caller = &spare;
    if (!module_at(address, &caller->module))
        caller->module = (Module){.start = address, .end = address + 1};
    void *handle = preload_provider(ANY_RUNTIME_SYMBOL, address);
    load(&caller->runtime, handle ? handle : RTLD_NEXT);
    caller->next = callers;
    while (caller != &spare && !atomic_compare_exchange_weak(&callers, &caller->next, caller))
        continue;
    errno = saved_errno;
    return &(last_caller = caller)->runtime;
}
