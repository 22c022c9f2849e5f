#include "lib/loop/transfer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"

#define FOR_EACH_ARRAY(array, loop)                                                                \
    for (Array * (array) = (loop)->arrays; (array); (array) = (array)->next)

/* A line is a row or a column, as the array's `follows` says. */
static size_t n_lines(const JouleryArray *shape)
{
    return shape->follows == JOULERY_COLUMNS ? shape->columns : shape->rows;
}

/* The lines that some iterations use. */
static Span lines_of(const JouleryArray *shape, Span iterations)
{
    size_t n = n_lines(shape);
    if (shape->follows == JOULERY_WHOLE)
        return (Span){0, n};
    size_t begin = iterations.begin * shape->per_iteration;
    size_t last = (iterations.end - 1) * shape->per_iteration;
    size_t end = last + MIN(shape->per_iteration, n - last);
    return (Span){begin - MIN(shape->halo, begin), end + MIN(shape->halo, n - end)};
}

/* Where a worker's values are on the host. */
static char *home_of(const Array *array, const LoopWorker *worker)
{
    return array->arithmetic ? array->partials + worker->number * roundup(array->size, CACHE_LINE)
                             : (char *)array->shape.host;
}

int loop_transfer_prepare(JouleryLoop *loop, Span iterations)
{
    FOR_EACH_ARRAY (array, loop) {
        const JouleryArray *shape = &array->shape;
        size_t n = n_lines(shape);
        if (shape->follows != JOULERY_WHOLE &&
            (!n || iterations.end - 1 > (n - 1) / shape->per_iteration))
            return loop_fail(loop, ERANGE, "iteration %zu is past the %zu %s of the array at %p",
                             iterations.end - 1, n,
                             shape->follows == JOULERY_ROWS ? "rows" : "columns", shape->host);
        if (!(shape->access & JOULERY_KEEP))
            loop_transfer_outdate(loop, array);
        if (!array->arithmetic || array->n_partials == loop->n_workers)
            continue;
        free(array->partials);
        array->partials =
            aligned_alloc(CACHE_LINE, loop->n_workers * roundup(MAX(array->size, 1), CACHE_LINE));
        array->n_partials = array->partials ? loop->n_workers : 0;
        if (!array->partials)
            return loop_fail(loop, ENOMEM, "no memory for each thread's copy of a reduction");
    }
    return 0;
}

static int copy_lines(LoopWorker *worker, const Array *array, Span lines, bool is_to_device)
{
    Device *device = worker->device;
    const JouleryArray *shape = &array->shape;
    size_t row_size = shape->columns * shape->item_size;
    bool is_strided = shape->follows == JOULERY_COLUMNS;
    size_t line_size = is_strided ? shape->item_size : row_size;
    size_t width = (lines.end - lines.begin) * line_size;
    char *host = home_of(array, worker) + lines.begin * line_size;
    char *memory = array->mirrors[device->index]->memory + lines.begin * line_size;
    JouleryCopy copy = {
        .to = is_to_device ? memory : host,
        .from = is_to_device ? host : memory,
        .width = width,
        .rows = is_strided ? shape->rows : 1,
        .pitch = is_strided ? row_size : width,
        .is_to_device = is_to_device,
    };
    *(is_to_device ? &device->share.bytes_in : &device->share.bytes_out) += width * copy.rows;
    return device->adapter.copy(device->number, &copy);
}

/* The device gets room for the whole array, so that the body's indices hold there too. */
static Mirror *mirror_for(LoopWorker *worker, Array *array)
{
    const Device *device = worker->device;
    Mirror **mirror = &array->mirrors[device->index];
    if (!*mirror)
        *mirror = calloc(1, sizeof **mirror);
    if (*mirror && !(*mirror)->memory) {
        int64_t start_ns = clock_awake_ns();
        (*mirror)->memory = device->adapter.allocate(device->number, array->size);
        worker->one_off_ns += clock_awake_ns() - start_ns;
    }
    return *mirror && (*mirror)->memory ? *mirror : NULL;
}

static bool is_empty(Span span)
{
    return span.begin == span.end;
}

static int send_missing(LoopWorker *worker, const Array *array, Mirror *mirror)
{
    Span wanted = lines_of(&array->shape, worker->part), gap;
    for (; !is_empty(gap = loop_spans_gap(&mirror->valid, wanted)); wanted.begin = gap.end) {
        int64_t start_ns = clock_awake_ns();
        int status = copy_lines(worker, array, gap, true);
        if (status)
            return status;
        if (array->shape.access & JOULERY_KEEP &&
            !is_empty(loop_spans_gap(&mirror->ever_sent, gap)))
            worker->one_off_ns += clock_awake_ns() - start_ns;
        loop_spans_set(&mirror->valid, gap, true);
        loop_spans_set(&mirror->ever_sent, gap, true);
    }
    return 0;
}

int loop_transfer_in(LoopWorker *worker)
{
    const Device *device = worker->device;
    FOR_EACH_ARRAY (array, worker->loop) {
        if (array->arithmetic)
            array->arithmetic->reset(home_of(array, worker), array->shape.rows, array->operation);
        if (device->number < 0 || !array->size)
            continue;
        Mirror *mirror = mirror_for(worker, array);
        if (!mirror)
            return ENOMEM;
        int status = array->shape.access & JOULERY_READ ? send_missing(worker, array, mirror) : 0;
        if (!status && device->adapter.bind) {
            status = device->adapter.bind(device->number, (void *)array->shape.host, mirror->memory,
                                          array->size);
            mirror->is_bound = !status;
        }
        if (status)
            return status;
    }
    return 0;
}

int loop_transfer_out(LoopWorker *worker)
{
    int status = 0;
    FOR_EACH_ARRAY (array, worker->loop) {
        if (!status && array->mirrors[worker->device->index] && array->shape.access & JOULERY_WRITE)
            status = copy_lines(worker, array, lines_of(&array->shape, worker->part), false);
    }
    return status;
}

void loop_transfer_unbind(LoopWorker *worker)
{
    const Device *device = worker->device;
    FOR_EACH_ARRAY (array, worker->loop) {
        Mirror *mirror = array->mirrors[device->index];
        if (mirror && mirror->is_bound) {
            device->adapter.bind(device->number, (void *)array->shape.host, NULL, array->size);
            mirror->is_bound = false;
        }
    }
}

void loop_transfer_settle(const LoopWorker *worker)
{
    bool is_done = worker->outcome == PART_DONE;
    FOR_EACH_ARRAY (array, worker->loop) {
        if (array->arithmetic && is_done)
            array->arithmetic->combine((void *)array->shape.host, home_of(array, worker),
                                       array->shape.rows, array->operation);
        Mirror *own = array->mirrors[worker->device->index];
        if (own && (!is_done || array->arithmetic))
            own->valid.n_edges = 0;
        if (array->arithmetic || !(array->shape.access & JOULERY_WRITE))
            continue;
        Span written = lines_of(&array->shape, worker->part);
        FOR_EACH_DEVICE (device, worker->loop->accelerators) {
            Mirror *mirror = array->mirrors[device];
            if (mirror)
                loop_spans_set(&mirror->valid, written, mirror == own && is_done);
        }
    }
}

void *loop_transfer_local(const LoopWorker *worker, const void *host)
{
    FOR_EACH_ARRAY (array, worker->loop) {
        size_t offset = (uintptr_t)host - (uintptr_t)array->shape.host;
        const Mirror *mirror = array->mirrors[worker->device->index];
        if (offset < array->size)
            return (mirror ? mirror->memory : home_of(array, worker)) + offset;
    }
    return worker->device->number < 0 ? (void *)host : NULL;
}

bool loop_transfer_has_output(const JouleryLoop *loop)
{
    FOR_EACH_ARRAY (array, loop) {
        if (array->shape.access & JOULERY_WRITE)
            return true;
    }
    return false;
}

void loop_transfer_outdate(const JouleryLoop *loop, Array *array)
{
    FOR_EACH_DEVICE (device, loop->accelerators) {
        if (array->mirrors[device])
            array->mirrors[device]->valid.n_edges = 0;
    }
}

void loop_transfer_release(const JouleryLoop *loop, Array *array)
{
    FOR_EACH_DEVICE (index, loop->accelerators) {
        const Device *device = loop->devices[index];
        Mirror *mirror = array->mirrors[index];
        if (mirror && mirror->memory)
            device->adapter.release(device->number, mirror->memory);
        free(mirror);
    }
    free(array->partials);
}
