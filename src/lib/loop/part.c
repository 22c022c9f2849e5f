#include "lib/loop/part.h"

#include <sys/param.h>

#include "base/clock.h"
#include "lib/api/share.h"
#include "lib/loop/transfer.h"

static __attribute__((tls_model("initial-exec"))) _Thread_local LoopWorker *current;
static __attribute__((tls_model("initial-exec"))) _Thread_local int64_t last_finished_ns;

static void finish(LoopWorker *worker, PartOutcome outcome, const char *failure, int status)
{
    loop_transfer_unbind(worker);
    worker->outcome = outcome;
    worker->failure = failure;
    worker->status = status;
    current = worker->outer;
    joulery_region_end(worker->device->region);
    worker->finished_ns = last_finished_ns = clock_awake_ns();
}

bool loop_part_enter(LoopWorker *worker)
{
    region_begin_share(worker->device->region, worker->part.end - worker->part.begin);
    worker->outer = current;
    current = worker;
    /* OpenMP may run several parts on one thread. Waiting for the earlier ones is not part of this
     * device's time. */
    worker->one_off_ns = MAX(last_finished_ns - worker->loop->pass.start_ns, 0);
    int status = loop_transfer_in(worker);
    if (status)
        finish(worker, PART_UNTOUCHED, "receiving the arrays for", status);
    return !status;
}

void loop_part_leave(LoopWorker *worker, int status)
{
    if (status) {
        /* Work can be repeated only if it changed nothing but the accelerator's own copies. If the
         * loop declares no output, the function must have written somewhere else. */
        bool is_contained = worker->device->number >= 0 && loop_transfer_has_output(worker->loop);
        finish(worker, is_contained || status == JOULERY_DECLINE ? PART_UNTOUCHED : PART_INCOMPLETE,
               "running", status);
        return;
    }
    status = loop_transfer_out(worker);
    finish(worker, status ? PART_INCOMPLETE : PART_DONE, "returning the results of", status);
}

void loop_part_run(LoopWorker *worker)
{
    if (!loop_part_enter(worker))
        return;
    const Device *device = worker->device;
    Span part = worker->part;
    loop_part_leave(worker, device->adapter.launch
                                ? device->adapter.launch(device->number, device->run, part.begin,
                                                         part.end, device->data)
                                : device->run(part.begin, part.end, device->data));
}

void *joulery_loop_local(const void *host)
{
    return current ? loop_transfer_local(current, host) : (void *)host;
}

int joulery_loop_device(void)
{
    return current ? current->device->number : -1;
}
