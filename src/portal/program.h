/* A user's program, as it is saved and submitted. docs/portal-api.md lists its members. */
#pragma once

#include "portal/languages.h"
#include "portal/settings.h"

/* Checks a request's program, fills in the defaults, and turns `source` into `files`. */
json_t *program_parse(json_t *body, const Languages *languages, const PortalSettings *settings,
                      GError **error);

gboolean program_check_installed(const json_t *program, const Languages *languages, GError **error);

/* The job spec (see runner/job_folder.h) that runs the program. */
json_t *program_job_spec(const json_t *program, const Languages *languages,
                         const PortalSettings *settings, GError **error);

/* A job spec that only sets up a sandbox, to test that this works. */
json_t *program_trial_spec(const Languages *languages, const PortalSettings *settings);
