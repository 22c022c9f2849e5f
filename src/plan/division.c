#include "plan/division.h"

#include <glib.h>
#include <math.h>

static int by_job(gconstpointer a, gconstpointer b)
{
    return (*(Taker *const *)a)->job - (*(Taker *const *)b)->job;
}

static int by_rack(gconstpointer a, gconstpointer b)
{
    return (*(Taker *const *)a)->rack - (*(Taker *const *)b)->rack;
}

static GPtrArray *sorted(Taker *takers, size_t n, GCompareFunc order)
{
    GPtrArray *list = g_ptr_array_sized_new((guint)n);
    for (size_t i = 0; i < n; i++)
        g_ptr_array_add(list, &takers[i]);
    g_ptr_array_sort(list, order);
    return list;
}

/* How many from `first` on are of its group. */
static guint group_size(const GPtrArray *list, guint first, GCompareFunc order)
{
    guint end = first;
    while (end < list->len && order(&list->pdata[first], &list->pdata[end]) == 0)
        end++;
    return end - first;
}

/* Divides a budget in a group, and leaves its members as they are. */
static Consumer *divide(Taker *const *group, guint n, double budget_w)
{
    Consumer *consumers = g_new(Consumer, n);
    for (guint i = 0; i < n; i++)
        consumers[i] = group[i]->node;
    watts_divide(consumers, n, budget_w);
    return consumers;
}

/* A job keeps as much of its plan as its nodes have a use for. */
static void move_within_jobs(Taker *takers, size_t n)
{
    g_autoptr(GPtrArray) list = sorted(takers, n, by_job);
    for (guint first = 0, size = 0; first < list->len; first += size) {
        Taker **job = (Taker **)list->pdata + first;
        double planned_w = 0, wanted_w = 0;
        size = group_size(list, first, by_job);
        for (guint i = 0; i < size; i++) {
            planned_w += job[i]->planned_w;
            wanted_w += watts_wanted(&job[i]->node);
        }
        g_autofree Consumer *shares = divide(job, size, MIN(planned_w, wanted_w));
        for (guint i = 0; i < size; i++)
            job[i]->planned_w = shares[i].cap_w;
    }
}

/* What a node would get of its rack's budget is the most that it gets of the cluster's. */
static Consumer *divide_nested(Taker *takers, size_t n, const double *limits_w)
{
    g_autoptr(GPtrArray) list = sorted(takers, n, by_rack);
    for (guint first = 0, size = 0; first < list->len; first += size) {
        Taker **rack = (Taker **)list->pdata + first;
        size = group_size(list, first, by_rack);
        g_autofree Consumer *shares =
            rack[0]->rack > 0 ? divide(rack, size, limits_w[rack[0]->rack]) : NULL;
        for (guint i = 0; shares && i < size; i++)
            rack[i]->node.max_w = shares[i].cap_w;
    }
    for (size_t i = 0; i < n; i++)
        list->pdata[i] = &takers[i];
    return divide((Taker **)list->pdata, list->len, limits_w[0]);
}

void division_run(Taker *takers, size_t n, const double *limits_w)
{
    move_within_jobs(takers, n);

    /* The plans may be out of date, so they are first cut to fit. */
    g_autofree Taker *plans = g_new(Taker, n);
    for (size_t i = 0; i < n; i++) {
        plans[i] = takers[i];
        plans[i].node.max_w = takers[i].planned_w;
        plans[i].node.power_w = NAN;
    }
    g_autofree Consumer *assured = divide_nested(plans, n, limits_w);
    for (size_t i = 0; i < n; i++)
        takers[i].node.min_w = assured[i].cap_w;

    g_autofree Consumer *shares = divide_nested(takers, n, limits_w);
    for (size_t i = 0; i < n; i++)
        takers[i].node.cap_w = shares[i].cap_w;
}
