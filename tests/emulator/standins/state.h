/* The emulator's files, for the stand-in libraries. $EMULATOR_ROOT names its mount. */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* A descriptor, or -1 with errno set. */
__attribute__((format(printf, 2, 3))) int state_open(int flags, const char *format, ...);

/* Reads a file's first line. Returns 0 or an errno value. */
int state_read(const char *folder, const char *name, char *text, size_t size);
int state_read_number(const char *folder, const char *name, unsigned long long *number);

#pragma GCC visibility pop
