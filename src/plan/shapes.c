#include "plan/shapes.h"

#include <math.h>

/* The index of the cap that a frequency policy picks: each cap allows one clock. */
static int policy_cap(const Policy *policy, const Response *response, const CapChoices *caps)
{
    g_autoptr(GArray) forecasts = g_array_new(FALSE, FALSE, sizeof(Forecast));
    for (int i = 0; i < caps->n_caps; i++) {
        double cap_w = caps->caps_w[i];
        Forecast forecast = {.setting = cap_w,
                             .time_s = 1 / response_speed(response, cap_w, caps->uncapped_w),
                             .power_w = caps->base_w + response_drawn_w(response, cap_w),
                             .n_runs = 1};
        g_array_append_val(forecasts, forecast);
    }
    return (int)policy_pick(policy, forecasts, caps->n_caps - 1);
}

/* The shapes at the asked size. */
static int list_caps(const JobRequest *request, const CapChoices *caps, Shape *shapes)
{
    const Response *response = request->model ? &request->model->response : &(Response){0};
    int highest = request->policy && request->policy->kind != POLICY_NONE
                      ? policy_cap(request->policy, response, caps)
                      : caps->n_caps - 1;
    int n = 0;
    for (int i = 0; i <= highest; i++) {
        double speed = response_speed(response, caps->caps_w[i], caps->uncapped_w);
        if (n == 0 || speed > shapes[n - 1].speed)
            shapes[n++] = (Shape){request->nodes, caps->caps_w[i], speed};
    }
    return n;
}

Shape *shapes_list(const JobRequest *request, const CapChoices *caps, int *n_shapes)
{
    Shape asked[SHAPES_MAX_CAPS];
    int n_caps = list_caps(request, caps, asked);
    const Scaling *scaling = request->model ? &request->model->scaling : &(Scaling){0};
    gboolean scales = scaling_is_known(scaling);
    int least = scales ? request->min_nodes : request->nodes;
    int range = scales ? request->max_nodes - least : 0;
    int n_sizes = MIN(range + 1, SHAPES_MAX_SIZES);

    Shape *shapes = g_new(Shape, n_sizes * n_caps);
    double slower = 0;
    *n_shapes = 0;
    for (int size = 0; size < n_sizes; size++) {
        int nodes = least + (size ? (int)lround((double)range * size / (n_sizes - 1)) : 0);
        double speed = nodes == request->nodes ? 1
                                               : scaling_speedup(scaling, nodes) /
                                                     scaling_speedup(scaling, request->nodes);
        for (int cap = 0; cap < n_caps && speed > slower; cap++)
            shapes[(*n_shapes)++] = (Shape){nodes, asked[cap].cap_w, speed * asked[cap].speed};
        slower = speed;
    }
    return shapes;
}
