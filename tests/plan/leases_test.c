/* The lease protocol against a network that loses, delays and repeats messages, and a controller
 * and nodes that restart. The nodes here follow the rules in plan/leases.h, and share no code with
 * it. */
#include "check.h"
#include "plan/leases.h"
#include "plan/node_caps.h"

#define N_NODES 8
#define N_POOLS 2
#define RACK_SIZE 3
#define LEASE_S 3.0
#define STEP_S 0.02
#define N_STEPS 1000000
#define MAX_IN_FLIGHT 256
#define IDLE_W 30.0
#define BUDGET_W 800.0
#define RACK_W 330.0

typedef struct {
    LeaseTerms terms;
    double until_s;
    guint64 report; /* the number of its latest */
    double reported_s;
    gboolean wants_job;
    double cut_off_until_s;
} Node;

typedef struct {
    gboolean is_reply;
    int node, controller;
    guint64 report;
    LeaseTerms terms; /* that the node holds, or is given */
    gboolean is_idle;
    double arrives_s;
} Message;

typedef struct {
    GRand *random;
    double now_s, down_until_s;
    Node nodes[N_NODES];
    Message messages[MAX_IN_FLIGHT];
    int n_messages;

    int controller; /* counts restarts */
    Leases leases;
    PowerPool pools[N_POOLS];
    LeasedNode leased_nodes[N_NODES];
    double saved_fallbacks_w[N_NODES];
} World;

static double floor_w(int node)
{
    return node == N_NODES - 1 ? 120 : 60 + 2 * node;
}

static double peak_w(int node)
{
    return node == N_NODES - 1 ? 120 : 150 + 20 * node;
}

static gboolean chance(World *world, double probability)
{
    return g_rand_double(world->random) < probability;
}

/* What a node may draw at some time if it hears nothing more. */
static double may_draw_w(const Node *node, double time_s)
{
    return time_s < node->until_s ? node->terms.cap_w : node->terms.fallback_w;
}

static void check_future(const World *world)
{
    for (int at = -1; at < N_NODES; at++) {
        double time_s = at < 0 ? world->now_s : MAX(world->now_s, world->nodes[at].until_s);
        double all_w = 0, rack_w = 0;
        for (int i = 0; i < N_NODES; i++) {
            all_w += may_draw_w(&world->nodes[i], time_s);
            rack_w += i < RACK_SIZE ? may_draw_w(&world->nodes[i], time_s) : 0;
        }
        g_assert_cmpfloat(all_w, <=, BUDGET_W + 1e-3);
        g_assert_cmpfloat(rack_w, <=, RACK_W + 1e-3);
    }
}

static void post(World *world, Message message)
{
    if (world->now_s < world->nodes[message.node].cut_off_until_s)
        return;
    for (int copies = chance(world, 0.1) ? 0 : 1 + chance(world, 0.1); copies > 0; copies--) {
        message.arrives_s =
            world->now_s + g_rand_double_range(world->random, 0, chance(world, 0.1) ? 12 : 0.2);
        if (world->n_messages < MAX_IN_FLIGHT)
            world->messages[world->n_messages++] = message;
    }
}

static void start_controller(World *world)
{
    g_clear_pointer(&world->leases.nodes, g_ptr_array_unref);
    world->pools[0] = (PowerPool){BUDGET_W, BUDGET_W};
    world->pools[1] = (PowerPool){RACK_W, RACK_W};
    world->leases = (Leases){LEASE_S, g_ptr_array_new(), world->pools, N_POOLS,
                             (guint64)++world->controller << 32};
    for (int i = 0; i < N_NODES; i++) {
        world->leased_nodes[i] = (LeasedNode){i < RACK_SIZE, floor_w(i), peak_w(i)};
        leases_recover(&world->leases, &world->leased_nodes[i], world->saved_fallbacks_w[i],
                       world->now_s + LEASE_S, world->now_s);
    }
}

/* It wants far more than there is, and other fallbacks all the time: the books alone must hold. */
static void take_report(World *world, const Message *report)
{
    int i = report->node;
    LeasedNode *leased = &world->leased_nodes[i];
    if (world->now_s < world->down_until_s)
        return;
    if (leased->wanted_fallback_w == 0 || chance(world, 0.05))
        leased->wanted_fallback_w = g_rand_double_range(world->random, floor_w(i), peak_w(i));
    leased->is_idle = report->is_idle;
    leased->wanted_w =
        report->is_idle ? IDLE_W : g_rand_double_range(world->random, floor_w(i), 1.2 * peak_w(i));
    leases_acknowledge(&world->leases, leased, report->terms.id, report->terms.fallback_w,
                       world->now_s);
    LeaseTerms terms = leases_grant(&world->leases, leased, world->now_s);
    world->saved_fallbacks_w[i] = leased->may_hold.fallback_w;
    if (terms.id)
        post(world, (Message){TRUE, i, world->controller, report->report, terms});
}

static void take_reply(World *world, const Message *reply)
{
    Node *node = &world->nodes[reply->node];
    if (reply->report != node->report || (reply->terms.is_for_idling && node->wants_job))
        return;
    node->report++;
    node->terms = reply->terms;
    node->until_s =
        reply->terms.duration_s +
        (reply->terms.cap_w < reply->terms.fallback_w ? world->now_s : node->reported_s);
    g_assert_true(node->terms.is_for_idling || node->terms.cap_w >= floor_w(reply->node));
}

static void step_node(World *world, int i)
{
    Node *node = &world->nodes[i];
    node->wants_job ^= chance(world, 0.002);
    if (chance(world, 0.0002))
        node->cut_off_until_s = world->now_s + g_rand_double_range(world->random, 0, 20);
    /* A daemon that restarts gives up a raised lease, and starts a lowered one again. */
    if (chance(world, 0.0002)) {
        gboolean is_lowered = node->terms.cap_w < node->terms.fallback_w;
        node->until_s = is_lowered ? world->now_s + node->terms.duration_s : 0;
        node->terms.id = 0;
        node->report++;
    }
    if (world->now_s - node->reported_s >= 1 || chance(world, 0.01)) {
        node->reported_s = world->now_s;
        post(world, (Message){FALSE, i, 0, ++node->report, node->terms, !node->wants_job});
    }
}

static void the_budget_holds_at_every_future_instant(void)
{
    static World world;
    world.random = g_rand_new_with_seed(10);
    for (int i = 0; i < N_NODES; i++)
        world.nodes[i].terms.fallback_w = world.saved_fallbacks_w[i] = floor_w(i);
    start_controller(&world);

    int n_raised = 0, n_lowered = 0, n_full = 0;
    for (int step = 0; step < N_STEPS; step++) {
        world.now_s += STEP_S;
        if (chance(&world, 0.0001)) {
            world.down_until_s = world.now_s + g_rand_double_range(world.random, 0, 2) *
                                                   g_rand_double_range(world.random, 0, 8);
            start_controller(&world);
        }
        for (int i = 0; i < N_NODES; i++)
            step_node(&world, i);
        for (int i = 0; i < world.n_messages; i++) {
            Message message = world.messages[i];
            if (message.arrives_s > world.now_s)
                continue;
            world.messages[i--] = world.messages[--world.n_messages];
            (message.is_reply ? take_reply : take_report)(&world, &message);
        }
        check_future(&world);

        double held_w = 0;
        for (int i = 0; i < N_NODES; i++)
            held_w += may_draw_w(&world.nodes[i], world.now_s);
        n_full += held_w > 0.95 * BUDGET_W;
        n_raised += may_draw_w(world.nodes, world.now_s) > world.nodes->terms.fallback_w;
        n_lowered += may_draw_w(world.nodes, world.now_s) < floor_w(0);
    }
    g_assert_cmpint(MIN(MIN(n_raised, n_lowered), n_full), >, N_STEPS / 20);
    g_ptr_array_unref(world.leases.nodes);
    g_rand_free(world.random);
}

static void a_boot_waits_for_room_and_is_charged_its_peak(void)
{
    PowerPool pool = {200, 200};
    LeasedNode busy = {0, 60, 150, 150, 100}, off = {0, 60, 150, 30, 100, TRUE};
    Leases leases = {LEASE_S, g_ptr_array_new(), &pool, 1};
    leases_recover(&leases, &busy, 100, 0, 10);
    leases_recover(&leases, &off, 100, 0, 10);
    leases_note_off(&leases, &off, 5, 10);
    g_assert_cmpfloat(leases_grant(&leases, &busy, 10).cap_w, ==, 150);
    g_assert_false(leases_note_boot(&leases, &off, FALSE, 10));

    pool.limit_w = 210;
    busy.wanted_w = 60;
    LeaseTerms lowered = leases_grant(&leases, &busy, 11);
    g_assert_false(leases_note_boot(&leases, &off, FALSE, 11));
    leases_acknowledge(&leases, &busy, lowered.id, 100, 11);
    g_assert_true(leases_note_boot(&leases, &off, FALSE, 11));
    g_assert_cmpfloat(pool.charged_w, ==, 210);
    g_ptr_array_unref(leases.nodes);
}

static void unused_watts_go_to_the_same_job_first(void)
{
    CappedNode nodes[] = {
        {{50, 200, 100, 100}, 100, 1},
        {{50, 200, 100, 40}, 100, 1},
        {{50, 200, 100, 100}, 100, 2},
    };
    node_caps_divide(nodes, 3, (double[]){300});
    assert_close(nodes[0].node.cap_w, 150, 1e-4);
    assert_close(nodes[1].node.cap_w, 50, 1e-4);
    assert_close(nodes[2].node.cap_w, 100, 1e-4);
}

static void a_full_rack_leaves_its_watts_to_others(void)
{
    CappedNode nodes[] = {
        {{50, 200, 100, 100}, 150, 1, 1},
        {{50, 200, 100, 100}, 150, 1, 1},
        {{50, 200, 100, 100}, 100, 2},
    };
    node_caps_divide(nodes, 3, (double[]){400, 220});
    assert_close(nodes[0].node.cap_w + nodes[1].node.cap_w, 220, 1e-4);
    assert_close(nodes[2].node.cap_w, 180, 1e-4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(the_budget_holds_at_every_future_instant);
    ADD_TEST(a_boot_waits_for_room_and_is_charged_its_peak);
    ADD_TEST(unused_watts_go_to_the_same_job_first);
    ADD_TEST(a_full_rack_leaves_its_watts_to_others);
    return g_test_run();
}
