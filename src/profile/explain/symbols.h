/* Addresses to functions, files and lines, from the binaries and their local debug files. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Its strings last for good. */
typedef struct {
    const char *function; /* the one in the source, not the one that a compiler outlined; or NULL */
    const char *file;     /* NULL without debug information */
    int line;
    const char *label; /* "solver.c:88", else "libsolver.so+0x12f0" */
} SourceLocation;

typedef struct Symbols Symbols;

Symbols *symbols_new(void);
void symbols_free(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* FALSE for an address that is missing, or inside an OpenMP runtime or the probe. */
gboolean symbols_find(Symbols *symbols, const char *binary, uint64_t address,
                      SourceLocation *place);
