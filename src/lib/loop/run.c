/* Running a pass on the loop's own threads. */
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "lib/loop/part.h"
#include "lib/loop/pass.h"

#define SPIN_PART 0.25 /* of a round */

static void work(PoolThread *pool_thread)
{
    loop_part_run((LoopWorker *)pool_thread);
}

/* The first worker is the calling thread. */
static bool has_thread(const LoopWorker *worker)
{
    return worker->number > 0;
}

static int start_threads(JouleryLoop *loop)
{
    FOR_EACH_DEVICE (index, loop->pass.allowed) {
        Device *device = loop->devices[index];
        if (!device->run)
            return loop_fail(loop, EINVAL, "'%s' has no function, so only JOULERY_FOR can use it",
                             device->name);
        for (LoopWorker *worker = device->workers; worker < device->workers + device->n_workers;
             worker++) {
            int error = has_thread(worker)
                            ? loop_thread_start(&worker->pool_thread, work, loop->n_workers)
                            : 0;
            if (error)
                return loop_fail(loop, error, "cannot start a thread for '%s': %s", device->name,
                                 strerror(error));
        }
    }
    return 0;
}

/* Spinning saves time and costs power, so only a loop that seeks time alone does much of it. */
static int64_t spare_ns(const JouleryLoop *loop)
{
    if (!goal_is_only_time(&loop->scheduler.goal))
        return 0;
    unsigned device = loop->pass.busy[0]->device->index;
    double round_s =
        cost_time_s(&loop->scheduler.costs[device], (double)loop->pass.round.counts[device]);
    return (int64_t)(MIN(round_s, 1) * SPIN_PART * NS_PER_S);
}

static void run_round(const JouleryLoop *loop)
{
    const Pass *pass = &loop->pass;
    unsigned first_other = has_thread(pass->busy[0]) ? 0 : 1;
    for (unsigned i = first_other; i < pass->n_busy; i++)
        loop_thread_wake(&pass->busy[i]->pool_thread, spare_ns(loop));
    if (first_other)
        loop_part_run(pass->busy[0]);
    for (unsigned i = first_other; i < pass->n_busy; i++)
        loop_thread_wait(&pass->busy[i]->pool_thread);
}

int joulery_loop_run_range(JouleryLoop *loop, size_t begin, size_t end)
{
    KEEP_ERRNO;
    int status = loop_pass_begin(loop, (Span){begin, end});
    if (status)
        return status;
    if (!loop->pass.status)
        loop->pass.status = start_threads(loop);
    while (loop_pass_open_round(loop)) {
        run_round(loop);
        loop_pass_close_round(loop);
    }
    return loop_pass_end(loop);
}

int joulery_loop_run(JouleryLoop *loop, size_t iterations)
{
    return joulery_loop_run_range(loop, 0, iterations);
}
