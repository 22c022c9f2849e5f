#include "base/environment.h"
#include "job/observer.h"
#include "meter/usage/other_runs.h"

extern const Observer ACTIVITY_OBSERVER, CONTAINER_OBSERVER, COUNTERS_OBSERVER, MOUNTS_OBSERVER,
    NEW_SENSORS_OBSERVER, LEFTOVERS_OBSERVER, REGIONS_OBSERVER, SETTINGS_OBSERVER;

const Observer *const OBSERVERS[] = {
    &REGIONS_OBSERVER,   &CONTAINER_OBSERVER,   &ACTIVITY_OBSERVER,
    &COUNTERS_OBSERVER,  &MOUNTS_OBSERVER,      &SETTINGS_OBSERVER,
    &LEFTOVERS_OBSERVER, &NEW_SENSORS_OBSERVER, NULL,
};

GStrv observers_prepare(const JobOptions *options, const json_t *handout, GError **error)
{
    g_autofree char *depth = g_strdup_printf("%d", environment_number(DEPTH_VARIABLE, 0) + 1);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), DEPTH_VARIABLE, depth, TRUE);
    for (const Observer *const *observer = OBSERVERS; *observer; observer++) {
        if ((*observer)->prepare && !(*observer)->prepare(options, handout, &environment, error))
            return NULL;
    }
    return g_steal_pointer(&environment);
}
