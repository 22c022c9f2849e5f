/* Which setting an application should run at next. */
#pragma once

#include "model/projection.h"

typedef enum {
    POLICY_NONE,
    POLICY_MIN_ENERGY, /* the least energy within the slowdown */
    POLICY_MIN_TIME,   /* the highest setting that is enough faster */
    POLICY_MIN_EDP,
} PolicyKind;

#define POLICY_MAX_GAINS 32

/* A setting may be used if it takes at least this part off the time at the default. */
typedef struct {
    double setting;
    double gain;
} MinGain;

typedef struct {
    PolicyKind kind;
    double max_slowdown; /* 0.1 is 10% */
    MinGain min_gains[POLICY_MAX_GAINS];
    int n_min_gains; /* with none, min-time takes the fastest setting */
} Policy;

/* From the user's words. `max_slowdown` may be NULL: 10% for min-energy, and no limit for min-edp.
 */
gboolean policy_parse(Policy *policy, const char *name, const char *max_slowdown, GError **error);

/* From text such as "2.4GHz=4%,2.7GHz=12.5%". `what` names it in errors. */
gboolean policy_parse_gains(Policy *policy, const char *what, const char *text, SettingKind kind,
                            GError **error);

const char *policy_name(PolicyKind kind);

/* The index of the pick among forecasts in rising order, of which `default_index` is the default.
 *
 * The default comes first, since slowdowns are relative to it. The next two runs may try a setting
 * that promises much although it might be too slow. After that a setting must be likely to
 * keep the limit. Observed runs are taken as they are, and nothing below one that was too slow is
 * tried. */
guint policy_pick(const Policy *policy, const GArray *forecasts, guint default_index);
