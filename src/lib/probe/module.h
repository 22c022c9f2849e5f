/* The loaded binaries of this process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *path; /* empty for the main program */
    uintptr_t bias;   /* what loading added to its addresses */
    uintptr_t start, end;
    unsigned order; /* of loading */
} Module;

/* The binary that holds an address. Unlike dladdr, this does not wait for a dlopen in progress,
 * whose constructors may be waiting for the calling thread. */
bool module_at(uintptr_t address, Module *module);

/* The binary that was loaded `order`th. */
bool module_by_order(unsigned order, Module *module);

static inline bool module_holds(const Module *module, uintptr_t address)
{
    return address >= module->start && address < module->end;
}
