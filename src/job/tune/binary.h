/* What a command's programs and their libraries ask of an OpenMP runtime. Nothing is run. */
#pragma once

#include "base/json.h"

typedef enum {
    RUNTIME_NONE,
    RUNTIME_GNU,
    RUNTIME_LLVM, /* or Intel's, which is the same */
} OpenmpRuntime;

typedef struct {
    json_t *imports; /* its keys are the symbols */
    OpenmpRuntime runtime;
    gboolean is_opaque; /* it may run code that is not in these files, as a script does */
} Binary;

/* The paths of the words that name programs: the first, and what a launcher is to start. */
GStrv binary_programs(char *const *command);

Binary binary_inspect(char *const *command);
void binary_clear(Binary *binary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Binary, binary_clear)

/* Whether an import fits a regular expression. */
gboolean binary_imports(const Binary *binary, const char *pattern);

/* The symbols that a library defines, as keys. */
json_t *binary_exports(const char *path);
