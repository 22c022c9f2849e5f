#include "plan/sim/profiles.h"

#include <math.h>

#define LOW_GHZ 1.2
#define APPS_UNCAPPED_W 60

/* Assumed applications, from one that is bound by the CPU to one that is bound by memory. */
static const struct {
    double cubic_w, linear_w;
    double low_w, knee_w; /* at the lowest clock, and where more power stops helping */
    double beta;          /* the part of the time at the lowest clock that the knee saves */
} APPS[PROFILES_N_APPS] = {
    {1.65, 7.74, 30, 52, 0.40},  {2.45, 6.57, 32, 54, 0.33},  {2.63, 8.36, 32, 54, 0.30},
    {3.00, 10.23, 32, 42, 0.16}, {1.54, 10.13, 32, 37, 0.08},
};

Profiles profiles_new(guint32 seed, const GHashTable *fitted, double uncapped_w)
{
    Profiles profiles = {g_rand_new_with_seed(seed), fitted};
    double scale = uncapped_w / APPS_UNCAPPED_W;
    for (int i = 0; i < PROFILES_N_APPS; i++) {
        Response *app = &profiles.apps[i];
        *app = (Response){.low_ghz = LOW_GHZ,
                          .cubic_w = scale * APPS[i].cubic_w,
                          .linear_w = scale * APPS[i].linear_w};
        app->base_w = scale * APPS[i].low_w - response_power_w(app, LOW_GHZ);
        app->knee_ghz = response_clock_ghz(app, scale * APPS[i].knee_w);
        app->cpu_part = APPS[i].beta / (1 - APPS[i].beta) / (app->knee_ghz / LOW_GHZ - 1);
    }
    return profiles;
}

void profiles_clear(Profiles *profiles)
{
    g_clear_pointer(&profiles->random, g_rand_free);
}

static double draw(Profiles *profiles, double least, double most)
{
    return least + (most - least) * g_rand_int(profiles->random) / 0x1p32;
}

gboolean profiles_next(Profiles *profiles, const LoggedJob *job, PassModel *model, int *min_nodes)
{
    *min_nodes = (int)ceil(job->nodes * draw(profiles, 0.2, 0.6));
    double parallelism = job->nodes * draw(profiles, 0.6, 2);
    model->scaling = (Scaling){MAX(1, parallelism), draw(profiles, 0, 1.5)};
    model->response = profiles->apps[(int)draw(profiles, 0, PROFILES_N_APPS)];

    const PassModel *fitted = profiles->fitted && job->app
                                  ? g_hash_table_lookup((GHashTable *)profiles->fitted, job->app)
                                  : NULL;
    if (fitted && scaling_is_known(&fitted->scaling))
        model->scaling = fitted->scaling;
    if (fitted && response_has_power(&fitted->response))
        model->response = fitted->response;
    return fitted && (scaling_is_known(&fitted->scaling) || response_has_power(&fitted->response));
}
