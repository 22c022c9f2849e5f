/* The rows of a run's `regions`: states gathered by what they are and where in the source. */
#pragma once

#include "explain/accounts.h"
#include "explain/places.h"

typedef struct {
    json_t *json;
    GArray *states; /* its own, and all inside them */
    GArray *own;    /* those that are in no row further in */
} Row;

GPtrArray *rows_new(const Accounts *accounts, Places *places);

/* The figures of some states for each interval that they touch: fork, work, barrier and so on. */
json_t *rows_intervals(const Accounts *accounts, const GArray *states);
