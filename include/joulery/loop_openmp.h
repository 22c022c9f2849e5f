/* OpenMP's target devices for joulery/loop.h, and a macro that shares a target loop among them.
 *
 * It is all in this header, so that it uses the OpenMP runtime that the program already has.
 */
#ifndef JOULERY_LOOP_OPENMP_H
#define JOULERY_LOOP_OPENMP_H

#include <joulery/loop.h>
#include <omp.h>
#include <string.h>

/* Shares this loop, with its body unchanged, in braces, as the last argument:
 *
 *     #pragma omp target teams distribute parallel for
 *     for (size_t i = first; i < past; i++)
 *
 * The int `result` gets what joulery_loop_run would return.
 */
#define JOULERY_FOR(result, loop, i, first, past, ...)                                             \
    JOULERY_FOR_WITH(result, loop, i, first, past, (), (), __VA_ARGS__)

/* The same, with two lists of clauses, each in parentheses. `sharing` takes private, firstprivate
 * and reduction, which also apply on the host. `offload` takes the rest, such as map(to : ...).
 *
 * Each part of a round gets a thread, which offloads it or runs it itself. An array that the body
 * names is not mapped by default, since each device would then copy all of it back.
 */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared here */
#define JOULERY_FOR_WITH(result, loop, i, first, past, sharing, offload, ...)                      \
    do {                                                                                           \
        JouleryLoop *joulery_loop = (loop);                                                        \
        JouleryRound joulery_round =                                                               \
            joulery_loop_first_round(joulery_loop, first, past, #sharing, #offload);               \
        for (; joulery_round.parts; joulery_round = joulery_loop_next_round(joulery_loop)) {       \
            JOULERY_PRAGMA_(omp parallel for schedule(static, 1)                                   \
                            num_threads(joulery_round.threads) JOULERY_BARE_ sharing)              \
            for (int joulery_index = 0; joulery_index < joulery_round.parts; joulery_index++) {    \
                size_t joulery_begin, joulery_end;                                                 \
                if (!joulery_loop_enter(joulery_loop, joulery_index, &joulery_begin, &joulery_end))\
                    continue;                                                                      \
                int joulery_device = joulery_loop_device();                                        \
                if (joulery_device >= 0) {                                                         \
                    JOULERY_PRAGMA_(omp target teams distribute parallel for                       \
                                    device(joulery_device) defaultmap(none : aggregate)            \
                                    JOULERY_BARE_ sharing JOULERY_BARE_ offload)                   \
                    for (size_t i = joulery_begin; i < joulery_end; i++) { __VA_ARGS__ }           \
                } else {                                                                           \
                    for (size_t i = joulery_begin; i < joulery_end; i++) { __VA_ARGS__ }           \
                }                                                                                  \
                joulery_loop_leave(joulery_loop, joulery_index);                                   \
            }                                                                                      \
        }                                                                                          \
        (result) = joulery_round.status;                                                           \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#define JOULERY_BARE_(...) __VA_ARGS__
#define JOULERY_PRAGMA_(...) JOULERY_EXPANDED_PRAGMA_(__VA_ARGS__)
#define JOULERY_EXPANDED_PRAGMA_(...) _Pragma(#__VA_ARGS__)

static inline void *joulery_openmp_allocate(int number, size_t size)
{
    return omp_target_alloc(size, number);
}

static inline void joulery_openmp_release(int number, void *memory)
{
    omp_target_free(memory, number);
}

static inline int joulery_openmp_copy(int number, const JouleryCopy *copy)
{
    int host = omp_get_initial_device();
    size_t volume[] = {copy->rows, copy->width}, shape[] = {copy->rows, copy->pitch};
    size_t origin[] = {0, 0};
    return omp_target_memcpy_rect(copy->to, (void *)copy->from, 1, 2, volume, origin, origin, shape,
                                  shape, copy->is_to_device ? number : host,
                                  copy->is_to_device ? host : number);
}

static inline int joulery_openmp_bind(int number, void *host, void *memory, size_t size)
{
    return memory ? omp_target_associate_ptr(host, memory, size, 0, number)
                  : omp_target_disassociate_ptr(host, number);
}

/* Adds target device `number`. In `run`, a target construct with device(joulery_loop_device())
 * finds the loop's arrays already mapped. With JOULERY_FOR, `run` may be NULL, also for a team. */
static inline int joulery_loop_add_openmp(JouleryLoop *loop, const char *name, int number,
                                          JouleryRange *run, void *data)
{
    /* A trial target region finds out two things. If the program has no code for the device, OpenMP
     * would silently run on the host and ignore the device's copies. And if the device is a CPU,
     * LLVM's runtime loses iterations when `teams` runs inside a parallel region. */
    int is_there = 0, takes_turns = 0;
    if (number >= 0 && number < omp_get_num_devices()) {
#pragma omp target device(number) map(from : is_there, takes_turns)
        {
            is_there = !omp_is_initial_device();
#if defined(__clang__) && !defined(__NVPTX__) && !defined(__AMDGCN__) && !defined(__SPIR__)
            takes_turns = 1;
#else
            takes_turns = 0;
#endif
        }
    }
    JouleryAdapter adapter; /* set member by member, which C++ accepts too */
    memset(&adapter, 0, sizeof adapter);
    adapter.allocate = joulery_openmp_allocate;
    adapter.release = joulery_openmp_release;
    adapter.copy = joulery_openmp_copy;
    adapter.bind = joulery_openmp_bind;
    adapter.takes_turns = takes_turns != 0;
    return joulery_loop_add_accelerator(loop, name, &adapter, is_there ? number : -1, run, data);
}

#endif
