/* Closes the gap that the prices leave, by a beam search with bounds.
 *
 * It starts from the most profitable item of each class, which may not fit. Any other item is a
 * move, and loses some profit. A choice is worth at most the Lagrangian bound less the losses of
 * its moves, so only cheap moves matter. Classes are opened in the order of their cheapest move,
 * and every state on the way is a whole choice. Whatever is left out has a bound, and the highest
 * of those bounds the problem. Each pass allows dearer moves, or a wider beam, than the last.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plan/knapsack.h"

#define N_PROBES 28 /* prices near the best, each of which bounds every state */
#define FIRST_WIDTH 8
#define MOST_WIDTH (1 << 17)
#define MOST_STATES (1 << 22)
#define MOST_STEPS (1 << 25)
#define ROUNDING 1e-11

typedef struct {
    Item change;
    double loss;
    int item;
} Move;

typedef struct {
    int class, first_move, n_moves;
    double least_loss;
} Stage;

/* A move that was made, and the one before it or -1. */
typedef struct {
    int before, class, item;
} MadeMove;

typedef struct {
    Item excess; /* over the limits; its value is the choice's own */
    double bound, rank;
    int step;
    int item; /* of a move that is not yet among the steps, or -1 */
} State;

typedef struct {
    Knapsack *knapsack;
    Prices probes[N_PROBES]; /* the first is the best */
    double gap;
    gint64 work_left;

    int *start; /* the most profitable choice */
    Item start_excess;
    double *least_losses; /* of each class */
    double top;           /* the Lagrangian bound */

    /* Of one pass: */
    GArray *moves, *stages, *steps, *states, *next;
    double floor;      /* states that cannot pass it are left out */
    double left_out;   /* the highest bound of anything that was */
    gboolean was_full; /* the beam left some out too */
    MadeMove found;    /* the end of a better choice; its class is -1 for none */
} BeamSearch;

static void place_probes(BeamSearch *search, Prices prices)
{
    Item limit = search->knapsack->limit;
    double worth = prices.node * limit.nodes + prices.power * limit.power_uw;
    worth = MAX(worth, 0.01 * fabs(search->top));
    Prices unit = {worth / MAX(limit.nodes, 1), worth / MAX(limit.power_uw, 1)};
    Prices *probe = search->probes;
    *probe++ = prices;
    *probe++ = (Prices){0, 0};
    *probe++ = (Prices){prices.node + 100 * unit.node, prices.power};
    *probe++ = (Prices){prices.node, prices.power + 100 * unit.power};
    const double radii[] = {0.4, 0.06, 0.008};
    for (size_t r = 0; r < G_N_ELEMENTS(radii); r++) {
        for (int x = -1; x <= 1; x++) {
            for (int y = -1; y <= 1; y += x ? 1 : 2)
                *probe++ = (Prices){MAX(0, prices.node + x * radii[r] * unit.node),
                                    MAX(0, prices.power + y * radii[r] * unit.power)};
        }
    }
}

static void find_start(BeamSearch *search, Prices prices)
{
    Knapsack *knapsack = search->knapsack;
    for (int i = 0; i < knapsack->n_classes; i++) {
        double most = -INFINITY, second = -INFINITY;
        search->start[i] = knapsack->starts[i];
        for (int k = knapsack->starts[i]; k < knapsack->starts[i + 1]; k++) {
            double profit = item_profit(&knapsack->items[k], prices);
            search->start[i] = profit > most ? k : search->start[i];
            second = MAX(second, MIN(most, profit));
            most = MAX(most, profit);
        }
        search->least_losses[i] = most - second;
    }
    Item total = knapsack_total(knapsack, search->start);
    knapsack_offer(knapsack, search->start, total);
    search->start_excess = item_minus(total, knapsack->limit);
    search->top = item_profit(&search->start_excess, prices);
}

/* A bound this low would end the search. */
static double enough(const BeamSearch *search)
{
    double value = search->knapsack->best_value;
    return value + MAX(search->gap * (1 - 1e-6), ROUNDING) * fabs(value);
}

static gboolean leave_out(BeamSearch *search, double bound)
{
    if (bound > search->floor)
        return FALSE;
    search->left_out = MAX(search->left_out, bound);
    return TRUE;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_loss(const void *a, const void *b)
{
    const Move *x = a, *y = b;
    return x->loss != y->loss ? COMPARE(x->loss, y->loss) : x->item - y->item;
}

static int by_least_loss(const void *a, const void *b)
{
    const Stage *x = a, *y = b;
    return x->least_loss != y->least_loss ? COMPARE(x->least_loss, y->least_loss)
                                          : x->class - y->class;
}

static int by_size(const void *a, const void *b)
{
    const Item *x = &((const State *)a)->excess, *y = &((const State *)b)->excess;
    return x->nodes != y->nodes         ? COMPARE(x->nodes, y->nodes)
           : x->power_uw != y->power_uw ? COMPARE(x->power_uw, y->power_uw)
                                        : COMPARE(y->value, x->value);
}

static int by_rank(const void *a, const void *b)
{
    return COMPARE(((const State *)b)->rank, ((const State *)a)->rank);
}

static void list_moves(BeamSearch *search)
{
    const Knapsack *knapsack = search->knapsack;
    for (int i = 0; i < knapsack->n_classes; i++) {
        if (leave_out(search, search->top - search->least_losses[i]))
            continue;
        Stage stage = {.class = i,
                       .first_move = (int)search->moves->len,
                       .n_moves = 0,
                       .least_loss = search->least_losses[i]};
        for (int k = knapsack->starts[i]; k < knapsack->starts[i + 1]; k++) {
            Item change = item_minus(knapsack->items[k], knapsack->items[search->start[i]]);
            Move move = {change, -item_profit(&change, search->probes[0]), k};
            if (k != search->start[i] && !leave_out(search, search->top - move.loss))
                g_array_append_val(search->moves, move);
        }
        if ((stage.n_moves = (int)search->moves->len - stage.first_move) == 0)
            continue;
        qsort(&g_array_index(search->moves, Move, stage.first_move), stage.n_moves, sizeof(Move),
              by_loss);
        g_array_append_val(search->stages, stage);
    }
    g_array_sort(search->stages, by_least_loss);
    search->work_left -= search->moves->len;
}

/* For each stage and probe, the most that the stages from there on can add. */
static double *sum_gains(const BeamSearch *search)
{
    size_t n_stages = search->stages->len;
    double *sums = g_new0(double, (n_stages + 1) * N_PROBES);
    for (size_t s = n_stages; s-- > 0;) {
        const Stage *stage = &g_array_index(search->stages, Stage, s);
        const Move *moves = &g_array_index(search->moves, Move, stage->first_move);
        double *gains = &sums[s * N_PROBES];
        for (int m = 0; m < stage->n_moves; m++) {
            for (int p = 0; p < N_PROBES; p++)
                gains[p] = MAX(gains[p], item_profit(&moves[m].change, search->probes[p]));
        }
        for (int p = 0; p < N_PROBES; p++)
            gains[p] += gains[N_PROBES + p];
    }
    return sums;
}

static void try_state(BeamSearch *search, State state, int class, const double *gains)
{
    const Item *excess = &state.excess;
    search->work_left--;
    if (item_fits(*excess, (Item){0}) && excess->value > search->knapsack->best_value &&
        state.item >= 0) {
        search->knapsack->best_value = excess->value;
        search->found = (MadeMove){state.step, class, state.item};
        search->floor = MAX(search->floor, enough(search));
    }
    state.bound = INFINITY;
    for (int p = 0; p < N_PROBES && state.bound > search->floor; p++)
        state.bound = MIN(state.bound, item_profit(excess, search->probes[p]) + gains[p]);
    if (leave_out(search, state.bound))
        return;
    /* Alike jobs give many states one bound. Those nearer the limits are nearer an answer. */
    state.rank = state.bound - 0.01 * (search->probes[0].node * fabs(excess->nodes) +
                                       search->probes[0].power * fabs(excess->power_uw));
    g_array_append_val(search->next, state);
}

/* Drops each state that another beats with the same nodes, then all but the most promising. */
static void thin(BeamSearch *search, GArray *array, guint width)
{
    State *states = (State *)array->data;
    guint n = 0;
    g_array_sort(array, by_size);
    for (guint i = 0; i < array->len; i++) {
        const Item *kept = n ? &states[n - 1].excess : NULL, *item = &states[i].excess;
        if (!kept || item->nodes != kept->nodes || item->value > kept->value)
            states[n++] = states[i];
    }
    g_array_set_size(array, n);
    if (n <= width)
        return;
    g_array_sort(array, by_rank);
    for (guint i = width; i < n; i++)
        search->left_out = MAX(search->left_out, states[i].bound);
    search->was_full = TRUE;
    g_array_set_size(array, width);
}

static void open_stage(BeamSearch *search, const Stage *stage, const double *gains, guint width)
{
    const Move *moves = &g_array_index(search->moves, Move, stage->first_move);
    g_array_set_size(search->next, 0);
    for (guint i = 0; i < search->states->len; i++) {
        State state = g_array_index(search->states, State, i);
        double worth = item_profit(&state.excess, search->probes[0]);
        if (leave_out(search, worth - stage->least_loss))
            continue; /* no later move is cheaper, and it was tried as it is */
        try_state(search, state, stage->class, gains);
        for (int m = 0; m < stage->n_moves && !leave_out(search, worth - moves[m].loss); m++)
            try_state(search,
                      (State){.excess = item_plus(state.excess, moves[m].change),
                              .step = state.step,
                              .item = moves[m].item},
                      stage->class, gains);
        if (search->next->len > MOST_STATES)
            thin(search, search->next, width);
    }
    thin(search, search->next, width);

    GArray *states = search->next;
    search->next = search->states;
    search->states = states;
    for (guint i = 0; i < states->len; i++) {
        State *state = &g_array_index(states, State, i);
        if (state->item >= 0) {
            MadeMove step = {state->step, stage->class, state->item};
            state->step = (int)search->steps->len;
            state->item = -1;
            g_array_append_val(search->steps, step);
        }
    }
}

static void run_pass(BeamSearch *search, double most_loss, guint width)
{
    Knapsack *knapsack = search->knapsack;
    search->floor = MAX(enough(search), search->top - most_loss);
    search->left_out = -INFINITY;
    search->was_full = FALSE;
    search->found.class = -1;
    g_array_set_size(search->moves, 0);
    g_array_set_size(search->stages, 0);
    g_array_set_size(search->steps, 0);
    g_array_set_size(search->states, 1);
    g_array_index(search->states, State, 0) = (State){
        .excess = search->start_excess, .bound = search->top, .rank = 0, .step = -1, .item = -1};

    list_moves(search);
    g_autofree double *gains = sum_gains(search);
    for (size_t s = 0; s < search->stages->len && search->states->len > 0; s++) {
        gboolean is_spent = search->work_left < 0 || search->steps->len > MOST_STEPS;
        open_stage(search, &g_array_index(search->stages, Stage, s), &gains[(s + 1) * N_PROBES],
                   is_spent ? 1 : width);
    }
    knapsack->bound = MIN(knapsack->bound, MAX(search->left_out, knapsack->best_value));

    if (search->found.class < 0)
        return;
    memcpy(knapsack->best, search->start, knapsack->n_classes * sizeof *knapsack->best);
    for (const MadeMove *step = &search->found; step;
         step = step->before < 0 ? NULL : &g_array_index(search->steps, MadeMove, step->before))
        knapsack->best[step->class] = step->item;
}

static gboolean is_settled(const BeamSearch *search, double goal)
{
    const Knapsack *knapsack = search->knapsack;
    return knapsack->bound <= enough(search) || knapsack->best_value >= goal ||
           knapsack->bound < goal;
}

gboolean knapsack_search(Knapsack *knapsack, Prices prices, double gap, double goal,
                         gint64 work_limit)
{
    g_autofree int *start = g_new(int, knapsack->n_classes + 1);
    g_autofree double *least_losses = g_new(double, knapsack->n_classes + 1);
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    g_autoptr(GArray) stages = g_array_new(FALSE, FALSE, sizeof(Stage));
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(MadeMove));
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(State));
    g_autoptr(GArray) next = g_array_new(FALSE, FALSE, sizeof(State));
    BeamSearch search = {.knapsack = knapsack,
                         .gap = gap,
                         .work_left = work_limit,
                         .start = start,
                         .least_losses = least_losses,
                         .moves = moves,
                         .stages = stages,
                         .steps = steps,
                         .states = states,
                         .next = next};
    find_start(&search, prices);
    place_probes(&search, prices);
    knapsack->bound = search.top;

    double most_loss = MAX(gap * fabs(search.top), 1e-4 * (search.top - knapsack->best_value));
    for (guint width = FIRST_WIDTH; !is_settled(&search, goal);) {
        gboolean is_last = search.work_left < 0 || width > MOST_WIDTH;
        run_pass(&search, is_last ? INFINITY : most_loss, is_last ? 1 : width);
        if (is_last)
            break;
        if (search.was_full)
            width *= search.top - most_loss > search.knapsack->best_value ? 2 : 4;
        else if (search.top - most_loss <= knapsack->best_value)
            return TRUE; /* nothing was left out but by rounding */
        most_loss *= 3;
    }
    return is_settled(&search, goal);
}
