#include "lib/probe/module.h"

#include <limits.h>
#include <link.h>

typedef struct {
    uintptr_t address;
    unsigned order;
    unsigned visited;
    Module *module;
} ModuleSearch;

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    ModuleSearch *search = data;
    Module module = {.path = info->dlpi_name,
                     .bias = info->dlpi_addr,
                     .start = UINTPTR_MAX,
                     .end = 0,
                     .order = search->visited++};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = module.bias + segment->p_vaddr;
        if (start < module.start)
            module.start = start;
        module.end = start + segment->p_memsz;
    }
    if (module.order != search->order && !module_holds(&module, search->address))
        return 0;
    *search->module = module;
    return 1;
}

bool module_at(uintptr_t address, Module *module)
{
    return dl_iterate_phdr(
        visit,
        &(ModuleSearch){.address = address, .order = UINT_MAX, .visited = 0, .module = module});
}

bool module_by_order(unsigned order, Module *module)
{
    return dl_iterate_phdr(
        visit, &(ModuleSearch){.address = 0, .order = order, .visited = 0, .module = module});
}
