/* The allocator's own form of a problem, and its two stages. For allocate.c. */
#pragma once

#include <glib.h>

/* Nodes and microwatts are whole numbers, so their sums are exact. */
typedef struct {
    double nodes, power_uw, value;
} Item;

/* One item must be taken from each class. A job that may wait has an empty item. */
typedef struct {
    Item *items;
    int *starts; /* class i has the items from starts[i] up to starts[i + 1] */
    int n_classes;
    Item limit;

    int *best; /* the best feasible choice so far: an item for each class */
    double best_value;
    double bound;
} Knapsack;

/* What a node and a microwatt are worth: the Lagrange multipliers. */
typedef struct {
    double node, power;
} Prices;

static inline double item_profit(const Item *item, Prices prices)
{
    return item->value - prices.node * item->nodes - prices.power * item->power_uw;
}

static inline Item item_plus(Item a, Item b)
{
    return (Item){a.nodes + b.nodes, a.power_uw + b.power_uw, a.value + b.value};
}

static inline Item item_minus(Item a, Item b)
{
    return (Item){a.nodes - b.nodes, a.power_uw - b.power_uw, a.value - b.value};
}

static inline gboolean item_fits(Item item, Item limit)
{
    return item.nodes <= limit.nodes && item.power_uw <= limit.power_uw;
}

Item knapsack_total(const Knapsack *knapsack, const int *choice);

/* Keeps a choice if it is feasible and the best so far. */
void knapsack_offer(Knapsack *knapsack, const int *choice, Item total);

/* The prices with the lowest Lagrangian bound, to within the part `precision` of it. The knapsack
 * must have a feasible choice already, and gets any better one that is seen on the way. */
Prices knapsack_price(Knapsack *knapsack, double precision);

/* Raises best_value and lowers bound until they are within the part `gap` of each other, or lie on
 * one side of `goal` (NAN for none), or the work is spent. Returns FALSE in the last case. */
gboolean knapsack_search(Knapsack *knapsack, Prices prices, double gap, double goal,
                         gint64 work_limit);
