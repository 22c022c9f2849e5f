#include "lib/loop/reduction.h"

#include <math.h>
#include <sys/param.h>

/* Integers are added and multiplied as `Wrapping`, since partial results may overflow where the
 * whole does not. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define ARITHMETIC(Type, Wrapping, lowest, highest)                                                \
    static void reset_##Type(void *values, size_t count, JouleryOperation operation)               \
    {                                                                                              \
        const Type neutral[] = {                                                                   \
            [JOULERY_PRODUCT] = 1, [JOULERY_MINIMUM] = highest, [JOULERY_MAXIMUM] = lowest};       \
        for (size_t i = 0; i < count; i++)                                                         \
            ((Type *)values)[i] = neutral[operation];                                              \
    }                                                                                              \
    static void combine_##Type(void *into, const void *from, size_t count,                         \
                               JouleryOperation operation)                                         \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            Type *total = (Type *)into + i, value = ((const Type *)from)[i];                       \
            if (operation == JOULERY_SUM)                                                          \
                *total = (Type)((Wrapping)*total + (Wrapping)value);                               \
            else if (operation == JOULERY_PRODUCT)                                                 \
                *total = (Type)((Wrapping)value * (Wrapping)*total);                               \
            else                                                                                   \
                *total = operation == JOULERY_MINIMUM ? MIN(value, *total) : MAX(value, *total);   \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

ARITHMETIC(double, double, -INFINITY, INFINITY)
ARITHMETIC(float, float, -INFINITY, INFINITY)
ARITHMETIC(int64_t, uint64_t, INT64_MIN, INT64_MAX)
ARITHMETIC(int32_t, uint32_t, INT32_MIN, INT32_MAX)

const Arithmetic *loop_arithmetic(JouleryType type)
{
    static const Arithmetic TYPES[] = {
        [JOULERY_DOUBLE] = {sizeof(double), reset_double, combine_double},
        [JOULERY_FLOAT] = {sizeof(float), reset_float, combine_float},
        [JOULERY_INT64] = {sizeof(int64_t), reset_int64_t, combine_int64_t},
        [JOULERY_INT32] = {sizeof(int32_t), reset_int32_t, combine_int32_t},
    };
    return (size_t)type < sizeof TYPES / sizeof *TYPES ? &TYPES[type] : NULL;
}
