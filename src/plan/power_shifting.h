/* Moving watts to where they do work: among a node's devices, or a cluster's nodes. */
#pragma once

#include <stddef.h>

/* A consumer that draws more than this part of its cap is assumed to be throttled. */
#define WATTS_HELD_BACK 0.95

typedef struct {
    double min_w, max_w; /* the caps that it can be given */
    double cap_w;        /* in force while it drew `power_w`; set to the next one */
    double power_w;      /* NAN if not known */
} Consumer;

/* The cap that a consumer could make use of. */
double watts_wanted(const Consumer *consumer);

/* Divides a budget among consumers. One that draws less than its cap keeps a little headroom.
 * Throttled ones share the rest, each getting the same part of its range, and anything still
 * left is spread over all. The caps never add up to more than the budget, unless the minimums
 * do. */
void watts_divide(Consumer *consumers, size_t n, double budget_w);

/* The next cap for a processor whose busiest CPU ran for the part `busiest` of the time. It creeps
 * down while even that CPU has time to spare, and is lifted at once when it has not, so the same
 * work gets done at a lower clock. */
double watts_follow_load(const Consumer *processor, double busiest);
