/* A scheduler's job's energy options, as one word that is safe in an environment or a comment:
 *
 *     tag=my%20solver,policy=min-energy,node-cap=300W
 *
 * In the program they are a JSON object of strings. The keys are the controls' names, and "tag",
 * "policy", "max-slowdown", "vary", "profile" and "malleable".
 */
#pragma once

#include "plan/tags/job_settings.h"

#define TAG_MAX_BYTES 80

/* What does not fit the form is left out. */
json_t *energy_options_parse(const char *text);
char *energy_options_format(json_t *energy_options);

/* With a policy, a value of the control that it varies is the default to compare with. */
gboolean energy_options_to_settings(const json_t *energy_options, JobSettings *job_settings,
                                    GError **error);

/* The seconds that a checkpoint and a restart take, or 0 if the job is not malleable. */
gboolean energy_options_restart_s(const json_t *energy_options, double *restart_s, GError **error);

/* Everything that can be checked at submission. */
gboolean energy_options_check(const char *text, GError **error);

/* `what` names the option in the error. NULL is no tag. */
gboolean tag_check_name(const char *what, const char *tag, GError **error);
