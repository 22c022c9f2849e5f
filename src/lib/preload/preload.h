/* What the probes that are loaded with LD_PRELOAD share. */
#pragma once

#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* An address inside the call instruction that led here. */
#define CALL_SITE() ((uintptr_t)__builtin_return_address(0) - 1)

/* An integer or pointer argument that is only passed on. Each takes one register or stack slot,
 * so a wrapper need not know their types, and may pass on more than it was given. */
typedef uintptr_t Word;

/* A dlsym handle for the definition of `symbol` that the code at `caller` would use without the
 * probe, or NULL. It depends on the caller because Python packages load private copies of
 * runtimes. */
void *preload_provider(const char *symbol, uintptr_t caller);
