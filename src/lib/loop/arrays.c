/* Declaring a loop's arrays and reductions. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/loop/transfer.h"

/* The list's pointer to an array, or its final NULL pointer if the array is not declared. */
static Array **link_to(JouleryLoop *loop, const void *host)
{
    Array **link = &loop->arrays;
    while (*link && (*link)->shape.host != host)
        link = &(*link)->next;
    return link;
}

static int check_declared(JouleryLoop *loop, const void *host)
{
    int status = loop_check(loop);
    if (!status && !*link_to(loop, host))
        return loop_fail(loop, EINVAL, "%p was not declared: see joulery_loop_associate", host);
    return status;
}

int joulery_loop_forget(JouleryLoop *loop, const void *host)
{
    int status = check_declared(loop, host);
    if (status)
        return status;
    KEEP_ERRNO;
    Array **link = link_to(loop, host), *array = *link;
    *link = array->next;
    loop_transfer_release(loop, array);
    free(array);
    return 0;
}

int loop_refuse_array(JouleryLoop *loop, int code, const void *host, const char *reason)
{
    KEEP_ERRNO;
    snprintf(loop->refusal, sizeof loop->refusal, "cannot declare the memory at %p: %s", host,
             reason);
    return loop_fail(loop, code, "%s", loop->refusal);
}

static int declare(JouleryLoop *loop, Array declared)
{
    KEEP_ERRNO;
    JouleryArray *shape = &declared.shape;
    shape->columns = MAX(shape->columns, 1);
    shape->per_iteration = MAX(shape->per_iteration, 1);
    if (__builtin_mul_overflow(shape->rows, shape->columns, &declared.size) ||
        __builtin_mul_overflow(declared.size, shape->item_size, &declared.size) ||
        declared.size > PTRDIFF_MAX / LOOP_MAX_WORKERS)
        return loop_refuse_array(loop, EINVAL, shape->host, "it is larger than any memory");
    if (!shape->host && declared.size)
        return loop_refuse_array(loop, EINVAL, shape->host, "the pointer is NULL");

    uintptr_t start = (uintptr_t)shape->host;
    for (const Array *other = loop->arrays; other; other = other->next) {
        uintptr_t other_start = (uintptr_t)other->shape.host;
        if (start != other_start && start < other_start + other->size &&
            other_start < start + declared.size)
            return loop_refuse_array(
                loop, EINVAL, shape->host,
                "it overlaps another array: declare the two as one, or forget the other");
    }
    Array *array = malloc(sizeof *array);
    if (!array)
        return loop_refuse_array(loop, ENOMEM, shape->host, "out of memory");
    if (*link_to(loop, shape->host))
        joulery_loop_forget(loop, shape->host);
    *array = declared;
    *link_to(loop, shape->host) = array;
    return 0;
}

static const char *fault_of(const JouleryArray *array)
{
    if (!array->item_size)
        return "its item_size is 0";
    if ((unsigned)array->follows > JOULERY_WHOLE)
        return "it must follow JOULERY_ROWS, JOULERY_COLUMNS or JOULERY_WHOLE";
    if (!(array->access & (JOULERY_READ | JOULERY_WRITE)) ||
        array->access > (JOULERY_READ | JOULERY_WRITE | JOULERY_KEEP))
        return "its access needs JOULERY_READ, JOULERY_WRITE or both, and may have JOULERY_KEEP";
    if (array->access & JOULERY_WRITE && array->follows == JOULERY_WHOLE)
        return "devices cannot all write the whole of it: use a reduction";
    if (array->access & JOULERY_WRITE && array->halo)
        return "with a halo, iterations would read what others write: write to a second array";
    return NULL;
}

int loop_associate(JouleryLoop *loop, const JouleryArray *array)
{
    const char *fault = array ? fault_of(array) : "there is no description";
    return fault ? loop_refuse_array(loop, EINVAL, array ? array->host : NULL, fault)
                 : declare(loop, (Array){.shape = *array});
}

int joulery_loop_reduce(JouleryLoop *loop, void *host, size_t count, JouleryType type,
                        JouleryOperation operation)
{
    int status = loop_check(loop);
    if (status)
        return status;
    const Arithmetic *arithmetic = loop_arithmetic(type);
    if (!arithmetic || (unsigned)operation > JOULERY_MAXIMUM)
        return loop_refuse_array(loop, EINVAL, host,
                                 "a reduction needs a JouleryType and a JouleryOperation");
    JouleryArray shape = {.host = host,
                          .item_size = arithmetic->item_size,
                          .rows = count,
                          .columns = 1,
                          .follows = JOULERY_WHOLE,
                          .access = JOULERY_READ | JOULERY_WRITE};
    return declare(loop, (Array){.shape = shape, .arithmetic = arithmetic, .operation = operation});
}

int joulery_loop_swap(JouleryLoop *loop, const void *one, const void *other)
{
    int status = loop_check(loop);
    if (status)
        return status;
    Array *first = *link_to(loop, one), *second = *link_to(loop, other);
    if (!first || !second)
        return loop_refuse_array(loop, EINVAL, first ? other : one,
                                 "only declared arrays can be swapped");
    JouleryArray a = first->shape, b = second->shape;
    if (first->arithmetic || second->arithmetic || a.item_size != b.item_size || a.rows != b.rows ||
        a.columns != b.columns || a.follows != b.follows)
        return loop_refuse_array(loop, EINVAL, one, "only two arrays of one shape can be swapped");
    first->shape = b;
    first->shape.host = one;
    second->shape = a;
    second->shape.host = other;
    return 0;
}

int joulery_loop_changed(JouleryLoop *loop, const void *host)
{
    int status = check_declared(loop, host);
    if (!status)
        loop_transfer_outdate(loop, *link_to(loop, host));
    return status;
}
