#include "sim/agenda.h"

#include <math.h>

static Appointment *at(const Agenda *agenda, guint position)
{
    return agenda->pdata[position - 1];
}

static void put(Agenda *agenda, guint position, Appointment *appointment)
{
    agenda->pdata[position - 1] = appointment;
    appointment->position = position;
}

static void settle(Agenda *agenda, guint position, Appointment *appointment)
{
    for (; position > 1 && at(agenda, position / 2)->time_s > appointment->time_s; position /= 2)
        put(agenda, position, at(agenda, position / 2));
    for (guint child; (child = 2 * position) <= agenda->len; position = child) {
        child += child < agenda->len && at(agenda, child + 1)->time_s < at(agenda, child)->time_s;
        if (at(agenda, child)->time_s >= appointment->time_s)
            break;
        put(agenda, position, at(agenda, child));
    }
    put(agenda, position, appointment);
}

void agenda_set(Agenda *agenda, Appointment *appointment, double time_s)
{
    appointment->time_s = time_s;
    if (!appointment->position)
        g_ptr_array_add(agenda, appointment);
    settle(agenda, appointment->position ? appointment->position : agenda->len, appointment);
}

double agenda_next_s(const Agenda *agenda)
{
    return agenda->len ? at(agenda, 1)->time_s : INFINITY;
}

Appointment *agenda_pop(Agenda *agenda)
{
    Appointment *first = at(agenda, 1), *last = g_ptr_array_remove_index(agenda, agenda->len - 1);
    if (last != first)
        settle(agenda, 1, last);
    first->position = 0;
    return first;
}
