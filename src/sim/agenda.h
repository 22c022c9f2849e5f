/* The running jobs in the order of their true ends, as a binary heap. */
#pragma once

#include <glib.h>

typedef struct {
    double time_s;
    guint position; /* in the heap, from 1; 0 while it is in none */
} Appointment;

typedef GPtrArray Agenda;

/* Adds an appointment, or moves it. */
void agenda_set(Agenda *agenda, Appointment *appointment, double time_s);

/* The time of the first, or INFINITY. */
double agenda_next_s(const Agenda *agenda);

Appointment *agenda_pop(Agenda *agenda);
