/* What the probes that are loaded with LD_PRELOAD share. */
#pragma once

#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* An address inside the call instruction that led here. */
#define CALL_SITE() ((uintptr_t)__builtin_return_address(0) - 1)

/* An integer or pointer argument that is only passed on. Each takes one register or stack slot,
 * so a wrapper need not know their types, and may pass on more than it was given. */
typedef uintptr_t Word;

/* A dlsym handle for what the code at `caller` would have called by that name if no probe were
 * loaded, or NULL. Python's packages bring their own copies of runtimes and load them privately,
 * so the answer depends on who asks. */
void *preload_provider(const char *symbol, uintptr_t caller);
