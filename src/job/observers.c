#include "job/observer.h"
#include "meter/usage/launch.h"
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
    g_auto(GStrv) environment = g_get_environ();
    if (launch_job_id())
        environment = g_environ_setenv(environment, ENCLOSING_JOB_VARIABLE, launch_job_id(), TRUE);
    for (const Observer *const *observer = OBSERVERS; *observer; observer++) {
        if ((*observer)->prepare && !(*observer)->prepare(options, handout, &environment, error))
            return NULL;
    }
    return g_steal_pointer(&environment);
}
