/* Creating a loop, adding its devices and changing its settings. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/loop/state.h"

#define DEFAULT_DIVISIONS 10
#define LARGEST 1e15 /* bounds ratios and powers, so that no sum or product overflows */

int loop_fail(JouleryLoop *loop, int code, const char *format, ...)
{
    KEEP_ERRNO;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(loop->error, sizeof loop->error, format, arguments);
    va_end(arguments);
    return code;
}

const char *joulery_loop_error(const JouleryLoop *loop)
{
    return loop ? loop->error : "there is no loop: joulery_loop_new failed";
}

static void *allocate_lines(size_t size)
{
    KEEP_ERRNO;
    void *memory = aligned_alloc(CACHE_LINE, roundup(size, CACHE_LINE));
    return memory ? memset(memory, 0, size) : NULL;
}

JouleryLoop *joulery_loop_new(JoulerySchedule schedule, JouleryObjective objective)
{
    bool is_valid = (unsigned)schedule <= JOULERY_QUICK && (unsigned)objective <= JOULERY_MIN_EDP;
    JouleryLoop *loop = is_valid ? allocate_lines(sizeof *loop) : NULL;
    if (!loop)
        return NULL;
    loop->scheduler.schedule = schedule;
    loop->scheduler.divisions = DEFAULT_DIVISIONS;
    loop->scheduler.goal = (SplitGoal){.objective = objective, .budget_w = INFINITY};
    loop->kinds = JOULERY_ALL;
    loop->is_shared = true;
    joulery_loop_set_name(loop, "loop");
    return loop;
}

void joulery_loop_free(JouleryLoop *loop)
{
    if (loop_check(loop))
        return;
    KEEP_ERRNO;
    while (loop->arrays)
        joulery_loop_forget(loop, loop->arrays->shape.host);
    FOR_EACH_DEVICE (index, loop->all) {
        Device *device = loop->devices[index];
        for (unsigned i = 0; i < device->n_workers; i++)
            loop_thread_stop(&device->workers[i].pool_thread);
        free(device);
    }
    free(loop);
}

static int check_name(JouleryLoop *loop, const char *name)
{
    int status = loop_check(loop);
    if (!status && (!name || !*name || strlen(name) > LOOP_MAX_NAME))
        return loop_fail(loop, EINVAL, "a name must have 1 to %d bytes", LOOP_MAX_NAME);
    return status;
}

static void name_region(const JouleryLoop *loop, Device *device)
{
    stpcpy(stpcpy(stpcpy(device->region, loop->name), "/"), device->name);
}

int joulery_loop_set_name(JouleryLoop *loop, const char *name)
{
    int status = check_name(loop, name);
    if (status)
        return status;
    memcpy(loop->name, name, strlen(name) + 1);
    FOR_EACH_DEVICE (index, loop->all)
        name_region(loop, loop->devices[index]);
    return 0;
}

int joulery_loop_add_team(JouleryLoop *loop, const char *name, unsigned threads, JouleryRange *run,
                          void *data)
{
    int status = check_name(loop, name);
    if (status)
        return status;
    if (!threads)
        return loop_fail(loop, EINVAL, "the team '%s' needs at least one thread", name);
    if (loop->n_devices == LOOP_MAX_DEVICES || threads > LOOP_MAX_WORKERS - loop->n_workers)
        return loop_fail(loop, E2BIG, "cannot add '%s': a loop has up to %d devices and %d threads",
                         name, LOOP_MAX_DEVICES, LOOP_MAX_WORKERS);
    Device *device = allocate_lines(sizeof *device + threads * sizeof(LoopWorker));
    if (!device)
        return loop_fail(loop, ENOMEM, "cannot add '%s': out of memory", name);

    unsigned index = loop->n_devices++;
    *device =
        (Device){.index = index, .run = run, .data = data, .number = -1, .n_workers = threads};
    memcpy(device->name, name, strlen(name) + 1);
    name_region(loop, device);
    for (unsigned i = 0; i < threads; i++)
        device->workers[i] =
            (LoopWorker){.loop = loop, .device = device, .number = loop->n_workers++};
    loop->devices[index] = device;
    loop->all |= DEVICE_BIT(index);
    loop->scheduler.ratios[index] = threads;
    return 0;
}

int joulery_loop_add_device(JouleryLoop *loop, const char *name, JouleryRange *run, void *data)
{
    int status = check_name(loop, name);
    if (!status && !run)
        return loop_fail(loop, EINVAL, "the device '%s' needs a function to run", name);
    return status ? status : joulery_loop_add_team(loop, name, 1, run, data);
}

int loop_add_accelerator(JouleryLoop *loop, const char *name, const JouleryAdapter *adapter,
                         int number, JouleryRange *run, void *data)
{
    int status = check_name(loop, name);
    if (status)
        return status;
    if (!adapter || !adapter->allocate || !adapter->release || !adapter->copy)
        return loop_fail(loop, EINVAL, "the adapter of '%s' must allocate, release and copy", name);
    if (number < 0)
        return loop_fail(loop, ENODEV, "'%s' is not there, or the program has no code for it",
                         name);
    status = joulery_loop_add_team(loop, name, 1, run, data);
    if (status)
        return status;
    Device *device = loop->devices[loop->n_devices - 1];
    device->adapter = *adapter;
    device->number = number;
    loop->accelerators |= DEVICE_BIT(device->index);
    return 0;
}

static int check_setting(JouleryLoop *loop, bool is_valid, const char *rule)
{
    int status = loop_check(loop);
    return status || is_valid ? status : loop_fail(loop, EINVAL, "%s", rule);
}

static int check_amount(JouleryLoop *loop, double amount)
{
    return check_setting(loop, amount == 0 || (amount >= 1 / LARGEST && amount <= LARGEST),
                         "a ratio or a power must be 0, or from 1e-15 to 1e15");
}

/* Several devices may have the same name. A setting then applies to all of them. */
static int find_named(JouleryLoop *loop, const char *name, DeviceSet *named)
{
    FOR_EACH_DEVICE (index, loop->all) {
        if (name && strcmp(loop->devices[index]->name, name) == 0)
            *named |= DEVICE_BIT(index);
    }
    return *named ? 0 : loop_fail(loop, ENODEV, "no device is named '%s'", name ? name : "");
}

int joulery_loop_set_ratio(JouleryLoop *loop, const char *device, double weight)
{
    DeviceSet named = 0;
    int status = check_amount(loop, weight);
    if (!status)
        status = find_named(loop, device, &named);
    FOR_EACH_DEVICE (index, named)
        loop->scheduler.ratios[index] = weight;
    return status;
}

int joulery_loop_set_power(JouleryLoop *loop, const char *device, double power_w)
{
    DeviceSet named = 0;
    int status = check_amount(loop, power_w);
    if (!status)
        status = find_named(loop, device, &named);
    FOR_EACH_DEVICE (index, named) {
        if (!(loop->estimator.metered & DEVICE_BIT(index)))
            loop->scheduler.goal.power_w[index] = power_w;
        loop->has_given_power |= DEVICE_BIT(index);
    }
    return status;
}

int joulery_loop_set_idle_power(JouleryLoop *loop, double power_w)
{
    int status = check_amount(loop, power_w);
    if (status)
        return status;
    if (!loop->estimator.has_idle)
        loop->scheduler.goal.idle_w = power_w;
    loop->has_idle_power = true;
    return 0;
}

int joulery_loop_set_budget(JouleryLoop *loop, double power_w)
{
    int status = check_setting(loop, power_w > 0, "a budget must be more than 0 W");
    if (!status)
        loop->scheduler.goal.budget_w = power_w;
    return status;
}

int joulery_loop_set_divisions(JouleryLoop *loop, unsigned divisions)
{
    int status = check_setting(loop, divisions > 0, "a pass needs at least one division");
    if (!status)
        loop->scheduler.divisions = divisions;
    return status;
}

int joulery_loop_set_devices(JouleryLoop *loop, JouleryDevices devices)
{
    int status = check_setting(loop, devices >= JOULERY_HOST && devices <= JOULERY_ALL,
                               "the devices are JOULERY_HOST, JOULERY_ACCELERATORS or JOULERY_ALL");
    if (!status)
        loop->kinds = devices;
    return status;
}

int joulery_loop_set_condition(JouleryLoop *loop, bool is_shared)
{
    int status = loop_check(loop);
    if (!status)
        loop->is_shared = is_shared;
    return status;
}

JouleryShare loop_device_share(const JouleryLoop *loop, size_t device)
{
    const Cost *cost = &loop->scheduler.costs[device];
    JouleryShare share = loop->devices[device]->share;
    share.name = loop->devices[device]->name;
    share.launch_s = cost_is_known(cost) ? cost->launch_s : NAN;
    share.iteration_s = cost_is_known(cost) ? cost->iteration_s : NAN;
    share.is_power_from_meter = loop->estimator.metered & DEVICE_BIT(device);
    bool has_power = share.is_power_from_meter || loop->has_given_power & DEVICE_BIT(device);
    share.power_w = has_power ? loop->scheduler.goal.power_w[device] : NAN;
    return share;
}
