#include "lib/preload/preload.h"

#include <dlfcn.h>
#include <errno.h>

#include "lib/probe/module.h"
#include "lib/probe/region.h"

EXPORT const RegionCalls joulery_preloaded_v1 = REGION_CALLS;

/* A handle for a library, if it or one that it needs has the symbol. */
static void *open_if_provides(const Module *module, const char *symbol)
{
    if (!*module->path || module_holds(module, (uintptr_t)preload_provider))
        return NULL;
    void *handle = dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle && !dlsym(handle, symbol)) {
        dlclose(handle);
        return NULL;
    }
    return handle;
}

void *preload_provider(const char *symbol, uintptr_t caller)
{
    int saved_errno = errno;
    Module global, own;
    bool has_global = module_at((uintptr_t)dlsym(RTLD_NEXT, symbol), &global);
    bool has_own = module_at(caller, &own);

    /* A global definition wins, unless it came after the caller had been bound to its own. */
    void *handle = NULL;
    if (has_own && (!has_global || own.order < global.order))
        handle = open_if_provides(&own, symbol);
    if (!handle && has_global)
        handle = RTLD_NEXT;
    /* After a tail call, the caller is not known. */
    for (unsigned order = 0; !handle && module_by_order(order, &own); order++)
        handle = open_if_provides(&own, symbol);
    dlerror();
    errno = saved_errno;
    return handle;
}
