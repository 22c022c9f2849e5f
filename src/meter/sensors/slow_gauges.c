#include "meter/sensors/slow_gauges.h"

#include <unistd.h>

#include "meter/sensors/thread.h"

typedef struct {
    int fd;
    uint64_t divisor;
    int value;
} SlowGauge;

struct SlowGauges {
    GPtrArray *list;
    GThread *thread;
    GAsyncQueue *stop;
};

static void gauge_free(gpointer gauge)
{
    close(((SlowGauge *)gauge)->fd);
    g_free(gauge);
}

SlowGauges *slow_gauges_new(void)
{
    SlowGauges *gauges = g_new(SlowGauges, 1);
    *gauges = (SlowGauges){g_ptr_array_new_with_free_func(gauge_free), NULL, g_async_queue_new()};
    return gauges;
}

int *slow_gauges_add(SlowGauges *gauges, int fd, uint64_t divisor)
{
    if (fd < 0)
        return NULL;
    SlowGauge *gauge = g_new(SlowGauge, 1);
    *gauge = (SlowGauge){fd, divisor, SLOW_GAUGE_UNKNOWN};
    g_ptr_array_add(gauges->list, gauge);
    return &gauge->value;
}

static void release(SlowGauges *gauges)
{
    g_ptr_array_unref(gauges->list);
    g_async_queue_unref(gauges->stop);
    g_free(gauges);
}

static gpointer keep_reading(gpointer data)
{
    SlowGauges *gauges = data;
    do {
        for (guint i = 0; i < gauges->list->len; i++) {
            SlowGauge *gauge = gauges->list->pdata[i];
            uint64_t number = 0;
            g_atomic_int_set(&gauge->value, held_read_number(gauge->fd, &number)
                                                ? (int)MIN(number / gauge->divisor, G_MAXINT)
                                                : SLOW_GAUGE_UNKNOWN);
        }
    } while (!g_async_queue_timeout_pop(gauges->stop, G_TIME_SPAN_SECOND));
    release(gauges);
    return NULL;
}

void slow_gauges_start(SlowGauges *gauges)
{
    if (gauges->list->len > 0)
        gauges->thread = thread_start("gauges", keep_reading, gauges);
}

void slow_gauges_free(SlowGauges *gauges)
{
    if (!gauges->thread) {
        release(gauges);
        return;
    }
    g_thread_unref(gauges->thread);
    g_autoptr(GAsyncQueue) stop = g_async_queue_ref(gauges->stop);
    g_async_queue_push(stop, gauges);
}
