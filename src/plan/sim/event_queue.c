#include "plan/sim/event_queue.h"

#include <math.h>

static EndEvent *at(const EventQueue *queue, guint position)
{
    return queue->pdata[position - 1];
}

static void put(EventQueue *queue, guint position, EndEvent *event)
{
    queue->pdata[position - 1] = event;
    event->position = position;
}

static void settle(EventQueue *queue, guint position, EndEvent *event)
{
    for (; position > 1 && at(queue, position / 2)->time_s > event->time_s; position /= 2)
        put(queue, position, at(queue, position / 2));
    for (guint child; (child = 2 * position) <= queue->len; position = child) {
        child += child < queue->len && at(queue, child + 1)->time_s < at(queue, child)->time_s;
        if (at(queue, child)->time_s >= event->time_s)
            break;
        put(queue, position, at(queue, child));
    }
    put(queue, position, event);
}

void event_queue_set(EventQueue *queue, EndEvent *event, double time_s)
{
    event->time_s = time_s;
    if (!event->position)
        g_ptr_array_add(queue, event);
    settle(queue, event->position ? event->position : queue->len, event);
}

double event_queue_next_s(const EventQueue *queue)
{
    return queue->len ? at(queue, 1)->time_s : INFINITY;
}

EndEvent *event_queue_pop(EventQueue *queue)
{
    EndEvent *first = at(queue, 1), *last = g_ptr_array_remove_index(queue, queue->len - 1);
    if (last != first)
        settle(queue, 1, last);
    first->position = 0;
    return first;
}
