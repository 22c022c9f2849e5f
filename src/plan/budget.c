#include "plan/budget.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/quantity.h"

/* A step by its number, which counts on through the repeats. */
static BudgetStep step_numbered(const Budget *budget, gint64 number)
{
    if (budget->period_s <= 0)
        return number < budget->n_steps ? budget->steps[MAX(number, 0)] : (BudgetStep){INFINITY};
    gint64 index = (number % budget->n_steps + budget->n_steps) % budget->n_steps;
    gint64 turns = (number - index) / budget->n_steps;
    return (BudgetStep){budget->steps[index].from_s + (double)turns * budget->period_s,
                        budget->steps[index].power_w};
}

/* The number of the step that is in force. */
static gint64 number_at(const Budget *budget, double time_s)
{
    gint64 low = 0, high = budget->n_steps;
    if (budget->period_s > 0) {
        gint64 turns = (gint64)floor((time_s - budget->steps[0].from_s) / budget->period_s);
        low = (turns - 1) * budget->n_steps;
        high = (turns + 2) * budget->n_steps;
    }
    while (high - low > 1) {
        gint64 middle = low + (high - low) / 2;
        *(step_numbered(budget, middle).from_s <= time_s ? &low : &high) = middle;
    }
    return low;
}

double budget_at_w(const Budget *budget, double time_s)
{
    return budget->n_steps == 1 ? budget->steps[0].power_w
                                : step_numbered(budget, number_at(budget, time_s)).power_w;
}

BudgetStep budget_next(const Budget *budget, double time_s)
{
    return budget->n_steps == 1 ? (BudgetStep){INFINITY}
                                : step_numbered(budget, number_at(budget, time_s) + 1);
}

double budget_lowest_w(const Budget *budget)
{
    double lowest_w = INFINITY;
    for (int i = 0; i < budget->n_steps; i++)
        lowest_w = MIN(lowest_w, budget->steps[i].power_w);
    return lowest_w;
}

static int by_time(const void *a, const void *b)
{
    const BudgetStep *x = a, *y = b;
    return (x->from_s > y->from_s) - (x->from_s < y->from_s);
}

void budget_sort(GArray *steps)
{
    g_array_sort(steps, by_time);
}

GArray *budget_parse_daily(const char *what, const char *text, GError **error)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(BudgetStep));
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    for (char **part = parts; *part; part++) {
        if (!g_regex_match_simple("^([01]?\\d|2[0-3]):[0-5]\\d *=", g_strstrip(*part), G_REGEX_RAW,
                                  0)) {
            error_input(error, "%s: '%s' is not a time and a power like 08:00=3MW", what, *part);
            return NULL;
        }
        BudgetStep step = {3600 * g_ascii_strtod(*part, NULL) +
                           60 * g_ascii_strtod(strchr(*part, ':') + 1, NULL)};
        if (!quantity_parse(what, g_strstrip(strchr(*part, '=') + 1), UNIT_W, &step.power_w, error))
            return NULL;
        g_array_append_val(steps, step);
    }
    budget_sort(steps);
    return g_steal_pointer(&steps);
}
