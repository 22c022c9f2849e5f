/* A power budget over time. */
#pragma once

#include <glib.h>

typedef struct {
    double from_s;
    double power_w; /* INFINITY for no limit */
} BudgetStep;

/* At least one step, in order of time. Without a period the first also holds before its time, and
 * the last for ever. With one, they span less than a period and repeat in both directions. */
typedef struct {
    const BudgetStep *steps;
    int n_steps;
    double period_s;
} Budget;

double budget_at_w(const Budget *budget, double time_s);

/* The first step after a time. Its from_s is INFINITY if there is none. */
BudgetStep budget_next(const Budget *budget, double time_s);

double budget_lowest_w(const Budget *budget);

/* Puts an array of BudgetStep in order of time. */
void budget_sort(GArray *steps);

/* The steps of one day, in seconds from midnight, from text like "08:00=3MW,20:00=4.75MW". */
GArray *budget_parse_daily(const char *what, const char *text, GError **error);
