/* A user's program: what is saved, and what is submitted. docs/portal-api.md lists its members. */
#pragma once

#include "portal/languages.h"
#include "portal/settings.h"

/* A request's program, checked, with every member filled in and `source` turned into `files`. */
json_t *program_parse(json_t *body, const Languages *languages, const PortalSettings *settings,
                      GError **error);

gboolean program_check_installed(const json_t *program, const Languages *languages, GError **error);

/* The order (see runner/order.h) that runs it. */
json_t *program_order(const json_t *program, const Languages *languages,
                      const PortalSettings *settings, GError **error);

/* An order that only builds a sandbox, to see whether that can be done. */
json_t *program_empty_order(const Languages *languages, const PortalSettings *settings);
