/* What the administrator allows and wants, from the site's configuration. docs/daemon.md has the
 * keys. Without any, nobody but root may change anything. */
#pragma once

#include <sys/types.h>

#include "base/config.h"
#include "wire/settings.h"

typedef struct {
    /* Lists of users, @groups and "*". */
    const char *readers;
    const char *job_users;     /* may set what their scheduler's job has to itself */
    const char *machine_users; /* may set everything */
    gboolean is_allowed[N_CONTROLS];

    Settings least, most, defaults;
    double idle_governor, idle_after_s;
    const char *min_gains;

    double read_period_s;
    const char *metrics_path;
} Rules;

gboolean rules_read(Rules *rules, const Config *config, GError **error);

/* Whether a list takes in a user. */
gboolean rules_list_has(const char *list, uid_t uid);
