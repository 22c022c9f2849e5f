#include "probe/core/module.h"

#include <limits.h>
#include <link.h>

typedef struct {
    uintptr_t address;
    unsigned order;
    unsigned visited;
    Module *module;
} Search;

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    Search *search = data;
    Module module = {info->dlpi_name, info->dlpi_addr, UINTPTR_MAX, 0, search->visited++};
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
    return dl_iterate_phdr(visit, &(Search){address, UINT_MAX, 0, module});
}

bool module_by_order(unsigned order, Module *module)
{
    return dl_iterate_phdr(visit, &(Search){0, order, 0, module});
}
