/* The arithmetic of reductions. */
#pragma once

#include <joulery/loop.h>

typedef struct {
    size_t item_size;
    void (*reset)(void *values, size_t count, JouleryOperation operation);
    void (*combine)(void *into, const void *from, size_t count, JouleryOperation operation);
} Arithmetic;

/* NULL for what is no JouleryType. */
const Arithmetic *loop_arithmetic(JouleryType type);
