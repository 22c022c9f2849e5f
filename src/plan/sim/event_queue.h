/* The running jobs in the order of their true ends, as a binary heap. */
#pragma once

#include <glib.h>

typedef struct {
    double time_s;
    guint position; /* in the heap, from 1; 0 while it is in none */
} EndEvent;

typedef GPtrArray EventQueue;

/* Adds a job's end to the queue, or moves it. */
void event_queue_set(EventQueue *queue, EndEvent *event, double time_s);

/* The time of the first, or INFINITY. */
double event_queue_next_s(const EventQueue *queue);

EndEvent *event_queue_pop(EventQueue *queue);
