#include "plan/allocate.h"

#include <math.h>

#include "plan/knapsack.h"

/* The work allowed for finding any feasible answer, which the caller's limit does not reduce. */
#define FEASIBILITY_WORK 200000000

static void knapsack_clear(Knapsack *knapsack)
{
    g_free(knapsack->items);
    g_free(knapsack->starts);
    g_free(knapsack->best);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Knapsack, knapsack_clear)

static Knapsack knapsack_new(int n_classes, int most_items, Item limit)
{
    return (Knapsack){.items = g_new0(Item, most_items + 1),
                      .starts = g_new0(int, n_classes + 1),
                      .n_classes = n_classes,
                      .limit = limit,
                      .best = g_new0(int, n_classes + 1),
                      .best_value = -INFINITY,
                      .bound = INFINITY};
}

static Item item_of(const Option *option)
{
    return (Item){option->nodes, (double)(gint64)(MIN(option->power_w, 1e12) * 1e6 + 0.5),
                  option->value};
}

static int common_divisor(int a, int b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Leaves out the options that cannot fit or help, and tightens the limits to what can be used. */
static Knapsack knapsack_of(const AllocationProblem *problem)
{
    int most_items = problem->n_jobs;
    for (int i = 0; i < problem->n_jobs; i++)
        most_items += problem->jobs[i].n_options;
    Item limit = {problem->nodes, round(problem->budget_w * 1e6)}, most = {0};
    Knapsack knapsack = knapsack_new(problem->n_jobs, most_items, limit);
    int n = 0, grain = 0;
    for (int i = 0; i < problem->n_jobs; i++) {
        const AllocationJob *entry = &problem->jobs[i];
        Item largest = {0};
        if (!entry->is_required)
            knapsack.items[n++] = (Item){0};
        for (int k = entry->first; k < entry->first + entry->n_options; k++) {
            Item item = item_of(&problem->options[k]);
            if (!item_fits(item, limit) || (!entry->is_required && item.value <= 0))
                continue;
            knapsack.items[n++] = item;
            largest = (Item){MAX(largest.nodes, item.nodes), MAX(largest.power_uw, item.power_uw)};
            if (grain != 1)
                grain = common_divisor(problem->options[k].nodes, grain);
        }
        knapsack.starts[i + 1] = n;
        most = item_plus(most, largest);
    }
    knapsack.limit.nodes = MIN(most.nodes, problem->nodes - (grain ? problem->nodes % grain : 0));
    knapsack.limit.power_uw = MIN(most.power_uw, limit.power_uw);
    return knapsack;
}

/* Offers the choice with the fewest nodes, and among those the least power. */
static void offer_smallest(Knapsack *knapsack)
{
    g_autofree int *choice = g_new0(int, knapsack->n_classes + 1);
    for (int i = 0; i < knapsack->n_classes; i++) {
        if (knapsack->starts[i] == knapsack->starts[i + 1])
            return;
        const Item *least = &knapsack->items[knapsack->starts[i]];
        for (int k = knapsack->starts[i]; k < knapsack->starts[i + 1]; k++) {
            const Item *item = &knapsack->items[k];
            if (item->nodes < least->nodes ||
                (item->nodes == least->nodes && item->power_uw < least->power_uw))
                least = item;
        }
        choice[i] = (int)(least - knapsack->items);
    }
    knapsack_offer(knapsack, choice, knapsack_total(knapsack, choice));
}

/* Where the smallest choice takes too much power, finding the least power within the nodes is a
 * knapsack too, and an easier one. */
static AllocationStatus find_feasible(Knapsack *knapsack)
{
    offer_smallest(knapsack);
    if (isfinite(knapsack->best_value))
        return ALLOCATION_PROVEN;

    int n_items = knapsack->starts[knapsack->n_classes];
    g_auto(Knapsack) frugal =
        knapsack_new(knapsack->n_classes, n_items, (Item){knapsack->limit.nodes});
    for (int i = 0; i <= knapsack->n_classes; i++)
        frugal.starts[i] = knapsack->starts[i];
    for (int k = 0; k < n_items; k++)
        frugal.items[k] = (Item){knapsack->items[k].nodes, 0, -knapsack->items[k].power_uw};
    offer_smallest(&frugal);
    if (!isfinite(frugal.best_value))
        return ALLOCATION_INFEASIBLE;
    gboolean is_settled = knapsack_search(&frugal, knapsack_price(&frugal, 1e-12), 0,
                                          -knapsack->limit.power_uw - 0.5, FEASIBILITY_WORK);
    knapsack_offer(knapsack, frugal.best, knapsack_total(knapsack, frugal.best));
    return isfinite(knapsack->best_value) ? ALLOCATION_PROVEN
           : is_settled                   ? ALLOCATION_INFEASIBLE
                                          : ALLOCATION_UNDECIDED;
}

/* Gives unused nodes and watts to any job that gains from them. Without this, the tolerated gap
 * could leave a job of little value waiting beside idle nodes. */
static void fill(Knapsack *knapsack)
{
    Item left = item_minus(knapsack->limit, knapsack_total(knapsack, knapsack->best));
    for (int i = 0; i < knapsack->n_classes; i++) {
        for (int k = knapsack->starts[i]; k < knapsack->starts[i + 1]; k++) {
            Item change = item_minus(knapsack->items[k], knapsack->items[knapsack->best[i]]);
            if (item_fits(change, left) && change.value > 0) {
                left = item_minus(left, change);
                knapsack->best[i] = k;
            }
        }
    }
    knapsack->best_value = knapsack_total(knapsack, knapsack->best).value;
}

static int find_option(const AllocationProblem *problem, const AllocationJob *entry, Item chosen)
{
    if (!entry->is_required && chosen.value == 0)
        return ALLOCATE_NONE;
    for (int k = 0;; k++) {
        Item item = item_of(&problem->options[entry->first + k]);
        if (item.value == chosen.value && item_fits(item, chosen))
            return k;
    }
}

AllocationResult allocate(const AllocationProblem *problem)
{
    g_auto(Knapsack) knapsack = knapsack_of(problem);
    AllocationStatus status = find_feasible(&knapsack);
    if (status != ALLOCATION_PROVEN)
        return (AllocationResult){status, NAN, NAN};

    Prices prices = knapsack_price(&knapsack, MAX(problem->gap / 20, 1e-9));
    if (!knapsack_search(&knapsack, prices, problem->gap, NAN, problem->work_limit))
        status = ALLOCATION_LIMITED;
    fill(&knapsack);
    for (int i = 0; i < problem->n_jobs; i++) {
        AllocationJob *entry = &problem->jobs[i];
        entry->choice = find_option(problem, entry, knapsack.items[knapsack.best[i]]);
    }
    return (AllocationResult){status, knapsack.best_value,
                              MAX(knapsack.bound, knapsack.best_value)};
}
