/* Vendors' libraries, which are loaded only where their hardware is. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    size_t offset; /* of its pointer in a structure of functions */
} LibraryFunction;

/* Loads the first of `files` that is installed, and fills in `api`. A function that the library
 * lacks becomes `missing`. Both lists end in NULL. Returns FALSE if none is installed. */
gboolean library_load(const char *const *files, const LibraryFunction *functions, gpointer api,
                      int (*missing)(void));
