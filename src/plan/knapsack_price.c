/* Minimizes the Lagrangian bound, which is convex in the two prices.
 *
 * Any choice of items gives a plane that lies below the bound, and so cuts off the prices at which
 * the bound is worse than the best one seen. What is left is a polygon, and trying its centroid
 * about halves it. Items that cannot win anywhere in it are dropped, so later steps cost little.
 */
#include <math.h>
#include <string.h>

#include "plan/knapsack.h"

#define MOST_STEPS 100

typedef struct {
    Prices corners[MOST_STEPS + 8];
    int n;
} Polygon;

Item knapsack_total(const Knapsack *knapsack, const int *choice)
{
    Item total = {0};
    for (int i = 0; i < knapsack->n_classes; i++)
        total = item_plus(total, knapsack->items[choice[i]]);
    return total;
}

void knapsack_offer(Knapsack *knapsack, const int *choice, Item total)
{
    if (item_fits(total, knapsack->limit) && total.value > knapsack->best_value) {
        knapsack->best_value = total.value;
        memcpy(knapsack->best, choice, knapsack->n_classes * sizeof *choice);
    }
}

/* Keeps the prices at which a choice, `excess` over the limits, is worth at most `bound`. */
static void cut(Polygon *polygon, Item excess, double bound)
{
    Polygon kept;
    kept.n = 0;
    for (int i = 0; i < polygon->n && kept.n + 2 <= (int)G_N_ELEMENTS(kept.corners); i++) {
        Prices a = polygon->corners[i], b = polygon->corners[(i + 1) % polygon->n];
        double over_a = item_profit(&excess, a) - bound, over_b = item_profit(&excess, b) - bound;
        if (over_a <= 0)
            kept.corners[kept.n++] = a;
        if ((over_a < 0 && over_b > 0) || (over_a > 0 && over_b < 0)) {
            double part_a = over_b / (over_b - over_a), part_b = over_a / (over_a - over_b);
            kept.corners[kept.n++] =
                (Prices){part_a * a.node + part_b * b.node, part_a * a.power + part_b * b.power};
        }
    }
    polygon->n = kept.n;
    memcpy(polygon->corners, kept.corners, kept.n * sizeof *kept.corners);
}

static Prices centroid(const Polygon *polygon)
{
    Prices origin = polygon->corners[0], sum = {0};
    double area = 0;
    for (int i = 2; i < polygon->n; i++) {
        const Prices *corner = &polygon->corners[i - 1];
        Prices a = {corner[0].node - origin.node, corner[0].power - origin.power};
        Prices b = {corner[1].node - origin.node, corner[1].power - origin.power};
        double part = fabs(a.node * b.power - a.power * b.node);
        area += part;
        sum.node += part * (a.node + b.node) / 3;
        sum.power += part * (a.power + b.power) / 3;
    }
    return area > 0 ? (Prices){MAX(0, origin.node + sum.node / area),
                               MAX(0, origin.power + sum.power / area)}
                    : origin;
}

/* The items that may still win, class after class. */
typedef struct {
    int *items, *counts;
} Contenders;

/* Sets the most profitable choice at some prices, and drops the items that lose to it at all prices
 * within `reach` of them. */
static Item choose(const Knapsack *knapsack, Contenders contenders, Prices prices, Prices reach,
                   int *choice)
{
    Item total = {0};
    const int *from = contenders.items;
    int *to = contenders.items;
    for (int i = 0; i < knapsack->n_classes; i++) {
        int count = contenders.counts[i], best = from[0];
        double most = item_profit(&knapsack->items[best], prices);
        for (int k = 1; k < count; k++) {
            double profit = item_profit(&knapsack->items[from[k]], prices);
            best = profit > most ? from[k] : best;
            most = MAX(profit, most);
        }
        Item winner = knapsack->items[best];
        int n_kept = 0;
        for (int k = 0; k < count; k++) {
            Item change = item_minus(knapsack->items[from[k]], winner);
            to[n_kept] = from[k];
            n_kept += item_profit(&change, prices) + reach.node * fabs(change.nodes) +
                          reach.power * fabs(change.power_uw) >=
                      0;
        }
        from += count;
        to += contenders.counts[i] = n_kept;
        choice[i] = best;
        total = item_plus(total, winner);
    }
    return total;
}

static Prices reach_of(const Polygon *polygon, Prices from)
{
    Prices reach = {0};
    for (int i = 0; i < polygon->n; i++) {
        reach.node = MAX(reach.node, fabs(polygon->corners[i].node - from.node));
        reach.power = MAX(reach.power, fabs(polygon->corners[i].power - from.power));
    }
    return reach;
}

Prices knapsack_price(Knapsack *knapsack, double precision)
{
    int n_items = knapsack->starts[knapsack->n_classes];
    g_autofree int *memory = g_new(int, n_items + 2 * knapsack->n_classes + 1);
    Contenders contenders = {memory, memory + n_items};
    int *choice = contenders.counts + knapsack->n_classes;
    for (int i = 0; i < n_items; i++)
        contenders.items[i] = i;
    for (int i = 0; i < knapsack->n_classes; i++) {
        contenders.counts[i] = knapsack->starts[i + 1] - knapsack->starts[i];
        choice[i] = knapsack->starts[i];
        for (int k = choice[i] + 1; k < knapsack->starts[i + 1]; k++)
            choice[i] = knapsack->items[k].value > knapsack->items[choice[i]].value ? k : choice[i];
    }

    Prices best = {0};
    Item total = knapsack_total(knapsack, choice), limit = knapsack->limit;
    double lowest = total.value;
    knapsack_offer(knapsack, choice, total);

    /* Any prices give a valid bound, so the first box need only be generous. */
    double range = 1e4 * (lowest - knapsack->best_value);
    Prices far = {range / MAX(limit.nodes, 1), range / MAX(limit.power_uw, 1)};
    Polygon polygon = {{{0, 0}, {far.node, 0}, far, {0, far.power}}, range > 0 ? 4 : 0};
    cut(&polygon, item_minus(knapsack_total(knapsack, knapsack->best), limit), lowest);
    for (int step = 0; step < MOST_STEPS && polygon.n > 2; step++) {
        Prices prices = centroid(&polygon);
        total = choose(knapsack, contenders, prices, reach_of(&polygon, prices), choice);
        knapsack_offer(knapsack, choice, total);
        Item excess = item_minus(total, limit);
        if (item_profit(&excess, prices) < lowest) {
            lowest = item_profit(&excess, prices);
            best = prices;
        }
        cut(&polygon, excess, lowest);
        double least = lowest;
        for (int i = 0; i < polygon.n; i++)
            least = MIN(least, item_profit(&excess, polygon.corners[i]));
        if (lowest - least <= precision * fabs(lowest))
            break;
    }
    return best;
}
