/* Whether two sets of repeated measurements differ by more than their noise. */
#pragma once

#include <stddef.h>

/* How often noise may be called a difference. */
#define CHANGE_FALSE_ALARMS 0.01

/* No repeat reveals a sensor's drift, so a change is never known more closely than this. */
#define CHANGE_RESOLUTION 0.005

typedef enum {
    VERDICT_UNKNOWN, /* one value on each side says nothing of the noise */
    VERDICT_SAME,    /* within the noise */
    VERDICT_LESS,
    VERDICT_MORE,
} Verdict;

extern const char *const VERDICT_NAMES[];

typedef struct {
    double change;    /* of the mean, as a part of the earlier one; not finite if that is 0 */
    double low, high; /* its interval; NAN where the noise leaves it unbounded */
    Verdict verdict;
} Change;

/* Welch's test, and Fieller's interval for a ratio. They are widened so that `n_tests` such tests
 * together keep to the false alarms.
 */
Change change_between(const double *before, size_t n_before, const double *after, size_t n_after,
                      size_t n_tests);
