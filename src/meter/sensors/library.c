#include "meter/sensors/library.h"

#include <dlfcn.h>

gboolean library_load(const char *const *files, const LibraryFunction *functions, gpointer api,
                      int (*missing)(void))
{
    void *library = NULL;
    for (const char *const *file = files; *file && !library; file++)
        library = dlopen(*file, RTLD_LAZY | RTLD_LOCAL);
    for (const LibraryFunction *function = functions; library && function->name; function++) {
        void *found = dlsym(library, function->name);
        G_STRUCT_MEMBER(void *, api, function->offset) = found ? found : (void *)missing;
    }
    return library != NULL;
}
