/* Preloaded, gives perf_event_open(2) the emulator's power and core PMUs. Other calls pass through.
 *
 * The descriptor is one of the emulator's streams, where each read gives the 64-bit count.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "state.h"

enum {
    SYSCALL_ARGUMENTS = 6
};

static bool is_power_event(const struct perf_event_attr *attr)
{
    unsigned long long type = 0;
    return attr && state_read_number("sys/devices/power", "type", &type) == 0 && attr->type == type;
}

static long refuse(int error)
{
    errno = error;
    return -1;
}

static long open_power_event(const struct perf_event_attr *attr, pid_t pid, int cpu,
                             unsigned long flags)
{
    /* The PMU counts whole packages: it cannot follow a task, sample, or leave anything out. */
    if (pid != -1 || cpu < 0 || attr->sample_period || attr->exclude_user || attr->exclude_kernel ||
        attr->exclude_hv || attr->exclude_idle || attr->exclude_host || attr->exclude_guest)
        return refuse(EINVAL);
    /* The kernel has these, but the stand-in does not, and must not seem to. */
    if (attr->disabled || attr->read_format)
        return refuse(ENOSYS);
    int fd = state_open(flags & PERF_FLAG_FD_CLOEXEC ? O_CLOEXEC : 0, "emulator/perf/%llu/%d",
                        attr->config, cpu);
    return fd < 0 && errno == ENOENT ? refuse(EINVAL) : fd;
}

/* A core's event is the file emulator/pmu/TYPE_CONFIG: its count, and the percentage of the time
 * for which it had a counter. Every read gives the same. */
static long open_core_event(const struct perf_event_attr *attr)
{
    char name[40], text[64], *rest = NULL;
    snprintf(name, sizeof name, "%u_%llx", attr->type, attr->config);
    int ends[2];
    if (state_read("emulator/pmu", name, text, sizeof text) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return refuse(ENOENT);
    unsigned long long values[3] = {strtoull(text, &rest, 10), 100};
    values[2] = strtoull(rest, NULL, 10);
    while (fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0 && write(ends[1], values, sizeof values) > 0)
        continue;
    close(ends[1]);
    return ends[0];
}

long syscall(long number, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    long a[SYSCALL_ARGUMENTS];
    va_list args;
    va_start(args, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        a[i] = va_arg(args, long);
    va_end(args);

    const struct perf_event_attr *attr = (const struct perf_event_attr *)a[0];
    if (number == SYS_perf_event_open && is_power_event(attr))
        return open_power_event(attr, (pid_t)a[1], (int)a[2], a[4]);
    if (number == SYS_perf_event_open && attr && attr->type != PERF_TYPE_SOFTWARE)
        return open_core_event(attr);
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
