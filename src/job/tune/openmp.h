/* The OpenMP settings to which a program can respond. */
#pragma once

#include "job/tune/space.h"

typedef struct {
    char *const *command;
    gboolean is_checked; /* a check would notice a wrong answer */
    const char *libomp;  /* LLVM's runtime, to try in place of GNU's; may be NULL */
    const char *store;   /* where the link to that is kept */
} OpenmpOptions;

/* Adds a dimension for each, unless the space has one of its variables already. Appends to `notes`
 * what was left out, and why. */
gboolean openmp_propose(Space *space, const OpenmpOptions *wanted, json_t *notes, GError **error);
