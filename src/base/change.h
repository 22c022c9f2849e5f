/* Whether two sets of repeated measurements differ by more than their noise. */
#pragma once

#include <stddef.h>

/* The significance level: the chance that mere noise is reported as a difference. */
#define CHANGE_FALSE_ALARMS 0.01

/* Repeats cannot reveal a sensor's drift, so no change is known to better than this fraction. */
#define CHANGE_RESOLUTION 0.005

typedef enum {
    VERDICT_UNKNOWN, /* one value on each side says nothing of the noise */
    VERDICT_SAME,    /* within the noise */
    VERDICT_LESS,
    VERDICT_MORE,
} Verdict;

extern const char *const VERDICT_NAMES[];

typedef struct {
    double change;    /* relative to the earlier mean; not finite if that is 0 */
    double low, high; /* its confidence interval; NAN where the noise leaves it unbounded */
    Verdict verdict;
} Change;

/* Welch's t-test, and Fieller's interval for the ratio of the means. Both have Bonferroni's
 * correction for `n_tests` comparisons. */
Change change_between(const double *before, size_t n_before, const double *after, size_t n_after,
                      size_t n_tests);
