/* Additions to GLib's test macros. */
#pragma once

#include <glib.h>
#include <math.h>

#define ADD_TEST(function) g_test_add_func("/" #function, function)

/* Fails unless `actual` is within the fraction `tolerance` of `expected`. */
#define assert_close(actual, expected, tolerance)                                                  \
    check_close(__FILE__, __LINE__, #actual, actual, expected, tolerance)

static inline void check_close(const char *file, int line, const char *what, double actual,
                               double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance * fabs(expected)))
        g_error("%s:%d: %s is %.12g, not within %g of %.12g", file, line, what, actual, tolerance,
                expected);
}
