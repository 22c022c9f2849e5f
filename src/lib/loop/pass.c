#include "lib/loop/pass.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "lib/loop/transfer.h"

static DeviceSet wanted_devices(const JouleryLoop *loop)
{
    return (loop->kinds & JOULERY_HOST ? loop->all & ~loop->accelerators : 0) |
           (loop->kinds & JOULERY_ACCELERATORS ? loop->accelerators : 0);
}

/* Finds where power comes from, and leaves out devices that the caller's figures rule out. */
static int check_power(JouleryLoop *loop)
{
    Pass *pass = &loop->pass;
    const Scheduler *scheduler = &loop->scheduler;
    const SplitGoal *goal = &scheduler->goal;
    pass->is_metered = false;
    if (goal_is_only_time(goal))
        return 0;
    bool is_static = scheduler->schedule == JOULERY_STATIC;
    pass->is_metered = !is_static && loop->is_shared && !isnan(joulery_energy_j());
    if (!pass->is_metered && (loop->is_shared || isfinite(goal->budget_w))) {
        const char *otherwise =
            is_static ? "since a static schedule measures nothing" : "or use 'joulery run'";
        FOR_EACH_DEVICE (device, pass->allowed & ~loop->has_given_power & ~loop->estimator.metered)
            return loop_fail(loop, ENODATA,
                             "the power of '%s' is unknown: call joulery_loop_set_power, %s",
                             loop->devices[device]->name, otherwise);
        if (!loop->has_idle_power && !loop->estimator.metered)
            return loop_fail(loop, ENODATA,
                             "the idle power is unknown: call joulery_loop_set_idle_power, %s",
                             otherwise);
    }
    /* Measured powers vary from one survey to the next, so they never make a pass fail. */
    DeviceSet affordable = loop_scheduler_affordable(scheduler, pass->allowed);
    pass->allowed &=
        affordable | loop->estimator.metered | (pass->is_metered ? ~loop->has_given_power : 0);
    if (!pass->allowed)
        return loop_fail(loop, ERANGE, "no device fits in %g W, of which the idle node takes %g W",
                         goal->budget_w, goal->idle_w);
    return 0;
}

static int prepare(JouleryLoop *loop, Span range)
{
    Pass *pass = &loop->pass;
    if (*loop->refusal)
        return loop_fail(loop, EINVAL, "%s", loop->refusal);
    if (range.begin >= range.end)
        return 0;
    pass->allowed = wanted_devices(loop);
    if (!pass->allowed)
        return loop_fail(loop, ENODEV, "the loop has no device%s",
                         loop->all ? " of the kind that joulery_loop_set_devices chose" : "");
    int status = check_power(loop);
    if (status)
        return status;
    loop_scheduler_begin(&loop->scheduler, range.end - range.begin);
    pass->pending[pass->n_pending++] = range;
    return loop_transfer_prepare(loop, range);
}

int loop_pass_begin(JouleryLoop *loop, Span range)
{
    if (!loop)
        return EINVAL;
    if (atomic_exchange_explicit(&loop->is_running, true, memory_order_acquire))
        return EBUSY;
    FOR_EACH_DEVICE (device, loop->all) {
        loop->devices[device]->share.iterations = 0;
        loop->devices[device]->share.time_s = 0;
    }
    loop->pass.n_pending = 0;
    loop->pass.allowed = 0;
    loop->pass.status = prepare(loop, range);
    return 0;
}

int loop_pass_end(JouleryLoop *loop)
{
    int status = loop->pass.status;
    atomic_store_explicit(&loop->is_running, false, memory_order_release);
    return status;
}

static void start_clocks(Pass *pass)
{
    if (pass->is_survey)
        pass->start_j = joulery_energy_j();
    pass->start_ns = clock_awake_ns();
}

static void record_survey(JouleryLoop *loop)
{
    Pass *pass = &loop->pass;
    double energy_j = joulery_energy_j() - pass->start_j;
    if (isnan(energy_j)) /* the program has detached from its meter */
        pass->is_metered = false;
    else
        loop_survey_learn(&loop->estimator, ns_to_s(clock_awake_ns() - pass->start_ns), energy_j,
                          &loop->scheduler.goal);
}

static bool plan_survey(JouleryLoop *loop, size_t left)
{
    Pass *pass = &loop->pass;
    DeviceSet working = pass->allowed & ~loop->scheduler.failing;
    double pause_s;
    while ((pass->is_survey =
                pass->is_metered && loop_survey_plan(&loop->estimator, &loop->scheduler, working,
                                                     left, &pass->round, &pause_s)) &&
           !pass->round.devices) {
        start_clocks(pass);
        struct timespec pause = ns_to_timespec((int64_t)(pause_s * NS_PER_S));
        nanosleep(&pause, NULL);
        record_survey(loop);
    }
    return pass->is_survey;
}

static void plan(JouleryLoop *loop, size_t left)
{
    Pass *pass = &loop->pass;
    if (plan_survey(loop, left))
        return;
    if (loop->is_shared) {
        loop_scheduler_plan(&loop->scheduler, pass->allowed, left, &pass->round);
        return;
    }
    DeviceSet accelerators = pass->allowed & loop->accelerators;
    unsigned device = __builtin_ctzll(accelerators ? accelerators : pass->allowed);
    pass->round = (Round){.iterations = left, .devices = DEVICE_BIT(device)};
    pass->round.counts[device] = left;
}

bool loop_pass_open_round(JouleryLoop *loop)
{
    Pass *pass = &loop->pass;
    if (pass->status || !pass->n_pending)
        return false;
    Span *left = &pass->pending[pass->n_pending - 1];
    plan(loop, left->end - left->begin);

    /* Shares are always in device order, so most of a device's data is already on it. */
    pass->n_busy = 0;
    FOR_EACH_DEVICE (index, pass->round.devices) {
        Device *device = loop->devices[index];
        size_t count = pass->round.counts[index], n = MIN(device->n_workers, count);
        for (size_t i = 0; i < n; i++) {
            LoopWorker *worker = pass->busy[pass->n_busy++] = &device->workers[i];
            worker->part = (Span){left->begin, left->begin + count / n + (i < count % n)};
            left->begin = worker->part.end;
        }
        pass->round.time_s[index] = 0;
    }
    pass->n_pending -= left->begin == left->end;
    start_clocks(pass);
    return true;
}

static void stop_for(JouleryLoop *loop, const LoopWorker *worker, const char *consequence)
{
    if (!loop->pass.status)
        loop->pass.status =
            loop_fail(loop, EIO, "'%s' failed with status %d in %s iterations %zu to %zu, %s",
                      worker->device->name, worker->status, worker->failure, worker->part.begin,
                      worker->part.end - 1, consequence);
}

static void collect(JouleryLoop *loop, const LoopWorker *worker)
{
    Pass *pass = &loop->pass;
    Device *device = worker->device;
    double *time_s = &pass->round.time_s[device->index];
    *time_s = MAX(*time_s, ns_to_s(worker->finished_ns - pass->start_ns - worker->one_off_ns));
    loop_transfer_settle(worker);
    if (worker->outcome == PART_DONE) {
        device->share.iterations += worker->part.end - worker->part.begin;
        device->share.total_iterations += worker->part.end - worker->part.begin;
        return;
    }
    device->share.failures++;
    pass->round.failed |= DEVICE_BIT(device->index);
    pass->pending[pass->n_pending++] = worker->part;
    if (worker->outcome == PART_INCOMPLETE)
        stop_for(loop, worker, "so the results are incomplete");
    else if (!(pass->allowed & ~pass->round.failed))
        stop_for(loop, worker, "and no device is left to take them on");
}

void loop_pass_close_round(JouleryLoop *loop)
{
    Pass *pass = &loop->pass;
    Round *round = &pass->round;
    for (unsigned i = 0; i < pass->n_busy; i++)
        collect(loop, pass->busy[i]);
    FOR_EACH_DEVICE (device, round->devices)
        loop->devices[device]->share.time_s += round->time_s[device];
    if (pass->status)
        return;
    if (pass->is_survey && !round->failed)
        record_survey(loop);
    else if (pass->is_metered)
        loop_survey_age(&loop->estimator, loop_round_time_s(round));
    loop_scheduler_learn(&loop->scheduler, pass->allowed, round);
    pass->allowed &= ~round->failed;
}
