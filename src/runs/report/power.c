#include "runs/report/power.h"

#include <math.h>
#include <string.h>

#include "runs/report/grid.h"

#define MOST_STEPS 6000
#define LEAST_STEPS 8
#define LEAST_STEP_US 1000
#define NODE_STEPS_IN_A_PAGE 100000

/* Nodes need not peak at once, so the peak of their sum comes from a grid this much finer. */
#define FINE_STEPS_PER_STEP 5

/* Over less than this, a sensor's updates look like spikes. */
#define PEAK_WINDOW_US 5000

typedef struct {
    Grid *means;
    double *peak_w;
} ThinnedPower;

static ThinnedPower curve_new(int64_t end_us, double most_steps)
{
    size_t n = (size_t)CLAMP(most_steps, LEAST_STEPS, MOST_STEPS);
    Grid *means = grid_new(end_us, grid_round_step_us(end_us, LEAST_STEP_US, n), N_COMPONENTS);
    return (ThinnedPower){means, g_new0(double, means->n_steps)};
}

static void curve_clear(ThinnedPower *curve)
{
    grid_free(curve->means);
    g_free(curve->peak_w);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ThinnedPower, curve_clear)

static void curve_note_peak(ThinnedPower *curve, int64_t from_us, int64_t to_us, double power_w)
{
    size_t last = grid_step_at(curve->means, to_us - 1);
    for (size_t step = grid_step_at(curve->means, from_us); step <= last; step++)
        curve->peak_w[step] = MAX(curve->peak_w[step], power_w);
}

/* Digits that no plot can show would double the size of the page. */
static json_t *watts(double power_w)
{
    double scale = power_w < 10 ? 1000 : 10;
    return power_w < 1000 ? json_real(round(MAX(power_w, 0) * scale) / scale)
                          : json_integer(llround(power_w));
}

static json_t *curve_to_json(const ThinnedPower *curve, const RunFigures *figures)
{
    const Grid *means = curve->means;
    json_t *components = json_object(), *peaks = json_array();
    for (Component component = 0; component < N_COMPONENTS; component++) {
        if (!figures_have(figures, component))
            continue;
        json_t *values = json_array();
        for (size_t step = 0; step < means->n_steps; step++)
            json_array_append_new(values, watts(grid_power_w(means, step, component)));
        json_object_set_new(components, COMPONENT_NAMES[component], values);
    }
    for (size_t step = 0; step < means->n_steps; step++)
        json_array_append_new(peaks, watts(curve->peak_w[step]));
    return json_pack("{sf sf so so}", "step_s", (double)means->step_us / 1e6, "time_s",
                     (double)means->end_us / 1e6, "components", components, "peak_w", peaks);
}

/* `all` and `fine` are NULL for a run of one node. */
static void add_trace(TraceWalk *walk, ThinnedPower *own, ThinnedPower *all, Grid *fine)
{
    int64_t peak_from_us = walk->to_us;
    double peak_uj = 0;
    while (trace_walk_next(walk)) {
        double sum_uj = 0;
        for (Component component = 0; component < N_COMPONENTS; component++)
            sum_uj += walk->components_uj[component];
        grid_add(own->means, walk->from_us, walk->to_us, walk->components_uj);
        if (all) {
            grid_add(all->means, walk->from_us, walk->to_us, walk->components_uj);
            grid_add(fine, walk->from_us, walk->to_us, &sum_uj);
        }
        peak_uj += sum_uj;
        if (walk->to_us - peak_from_us >= PEAK_WINDOW_US) {
            curve_note_peak(own, peak_from_us, walk->to_us,
                            peak_uj / (double)(walk->to_us - peak_from_us));
            peak_from_us = walk->to_us;
            peak_uj = 0;
        }
    }
}

static gboolean add_node(const StoredRun *run, const char *node, ThinnedPower *own,
                         ThinnedPower *all, Grid *fine, GError **error)
{
    for (size_t part = 0; part < run->n_parts; part++) {
        if (strcmp(stored_run_node(run, part), node) != 0)
            continue;
        g_autoptr(TraceWalk) walk = trace_walk_new(run, part, error);
        if (!walk)
            return FALSE;
        add_trace(walk, own, all, fine);
    }
    return TRUE;
}

json_t *power_curves(const StoredRun *run, double room, GError **error)
{
    g_auto(GStrv) names = json_to_strv(json_object_get(run->summary, "nodes"));
    guint n_nodes = g_strv_length(names);
    int64_t end_us = (int64_t)(run->figures.time_s * 1e6);
    g_auto(ThinnedPower) all = curve_new(end_us, room * NODE_STEPS_IN_A_PAGE);
    if (n_nodes == 1) {
        return add_node(run, names[0], &all, NULL, NULL, error)
                   ? json_pack("{so}", "all", curve_to_json(&all, &run->figures))
                   : NULL;
    }

    g_autoptr(Grid) fine =
        grid_new(end_us, MAX(all.means->step_us / FINE_STEPS_PER_STEP, PEAK_WINDOW_US), 1);
    g_autoptr(json_t) nodes = json_array();
    for (char **name = names; *name; name++) {
        g_auto(ThinnedPower) own = curve_new(end_us, room * NODE_STEPS_IN_A_PAGE / n_nodes);
        if (!add_node(run, *name, &own, &all, fine, error))
            return NULL;
        json_t *curve = curve_to_json(&own, &run->figures);
        json_object_set_new(curve, "name", json_string(*name));
        json_array_append_new(nodes, curve);
    }
    for (size_t step = 0; step < fine->n_steps; step++)
        curve_note_peak(&all, (int64_t)step * fine->step_us, grid_step_end_us(fine, step),
                        grid_power_w(fine, step, 0));
    return json_pack("{so sO}", "all", curve_to_json(&all, &run->figures), "nodes", nodes);
}
