#include "plan/node_caps.h"

#include <glib.h>
#include <math.h>

static int by_job(gconstpointer a, gconstpointer b)
{
    return (*(CappedNode *const *)a)->job - (*(CappedNode *const *)b)->job;
}

static int by_rack(gconstpointer a, gconstpointer b)
{
    return (*(CappedNode *const *)a)->rack - (*(CappedNode *const *)b)->rack;
}

static GPtrArray *sorted(CappedNode *nodes, size_t n, GCompareFunc order)
{
    GPtrArray *list = g_ptr_array_sized_new((guint)n);
    for (size_t i = 0; i < n; i++)
        g_ptr_array_add(list, &nodes[i]);
    g_ptr_array_sort(list, order);
    return list;
}

/* How many nodes, from `first` on, are in the same group as that one. */
static guint group_size(const GPtrArray *list, guint first, GCompareFunc order)
{
    guint end = first;
    while (end < list->len && order(&list->pdata[first], &list->pdata[end]) == 0)
        end++;
    return end - first;
}

/* Divides a budget in a group, and leaves its members as they are. */
static Consumer *divide(CappedNode *const *group, guint n, double budget_w)
{
    Consumer *consumers = g_new(Consumer, n);
    for (guint i = 0; i < n; i++)
        consumers[i] = group[i]->node;
    watts_divide(consumers, n, budget_w);
    return consumers;
}

/* A job keeps as many of its planned watts as its nodes can use. */
static void move_within_jobs(CappedNode *nodes, size_t n)
{
    g_autoptr(GPtrArray) list = sorted(nodes, n, by_job);
    for (guint first = 0, size = 0; first < list->len; first += size) {
        CappedNode **job = (CappedNode **)list->pdata + first;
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

/* A node's part of the cluster's budget is limited to what it would get of its rack's budget. */
static Consumer *divide_nested(CappedNode *nodes, size_t n, const double *limits_w)
{
    g_autoptr(GPtrArray) list = sorted(nodes, n, by_rack);
    for (guint first = 0, size = 0; first < list->len; first += size) {
        CappedNode **rack = (CappedNode **)list->pdata + first;
        size = group_size(list, first, by_rack);
        g_autofree Consumer *shares =
            rack[0]->rack > 0 ? divide(rack, size, limits_w[rack[0]->rack]) : NULL;
        for (guint i = 0; shares && i < size; i++)
            rack[i]->node.max_w = shares[i].cap_w;
    }
    for (size_t i = 0; i < n; i++)
        list->pdata[i] = &nodes[i];
    return divide((CappedNode **)list->pdata, list->len, limits_w[0]);
}

void node_caps_divide(CappedNode *nodes, size_t n, const double *limits_w)
{
    move_within_jobs(nodes, n);

    /* The plans may be out of date, so they are first cut to fit. */
    g_autofree CappedNode *plans = g_new(CappedNode, n);
    for (size_t i = 0; i < n; i++) {
        plans[i] = nodes[i];
        plans[i].node.max_w = nodes[i].planned_w;
        plans[i].node.power_w = NAN;
    }
    g_autofree Consumer *assured = divide_nested(plans, n, limits_w);
    for (size_t i = 0; i < n; i++)
        nodes[i].node.min_w = assured[i].cap_w;

    g_autofree Consumer *shares = divide_nested(nodes, n, limits_w);
    for (size_t i = 0; i < n; i++)
        nodes[i].node.cap_w = shares[i].cap_w;
}
