/* How a job wants the machine set: by values, or by a policy on its tag. */
#pragma once

#include "base/protocol/settings.h"
#include "plan/policy.h"

typedef struct {
    Settings settings;
    const GArray *cpus; /* whose clock or governor to set; NULL for all of the job's */
    Policy policy;
    Control varied; /* by the policy */
} JobSettings;

/* The value of --vary, which may be NULL. */
gboolean job_settings_parse_varied(const char *name, Control *control, GError **error);

/* One control's entry in the daemon's offer. NULL, and the error, if it is refused. Gives the
 * site's thresholds for min-time too, as "min_gains". */
json_t *job_settings_ask_offer(int daemon, Control control, GError **error);
json_t *job_settings_find_offer(const json_t *offers, Control control, GError **error);

/* Sets the varied control to the policy's pick for a record's "node_type" and "workload", and
 * explains that in its "policy". */
void job_settings_follow_policy(const JobSettings *job_settings, const char *store, const char *tag,
                                json_t *offer, json_t *record, Settings *settings);
