/* Time, as signed nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* The clock of every reading and trace. It never jumps, and runs on while the machine sleeps. */
static inline int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_BOOTTIME);
}

/* CLOCK_MONOTONIC, which stops while the machine sleeps. */
static inline int64_t clock_awake_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline double ns_to_s(int64_t ns)
{
    return (double)ns / 1e9;
}

static inline struct timespec ns_to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}
