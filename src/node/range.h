/* The values that a client may ask of a knob, or of several knobs of one control. */
#pragma once

#include "node/node.h"
#include "node/rights.h"

typedef struct {
    double least, most;
    double usual;         /* with no job's setting */
    gboolean is_narrowed; /* by the site's limits */
    const Knob *knob;     /* the one that goes highest; NULL in an empty range */
} Range;

Range range_of_knob(const Node *node, const ClientRights *rights, KnobState *state);

/* The part of that which a policy may choose from. */
Range range_to_offer(const Node *node, const ClientRights *rights, KnobState *state);

/* Makes a range, which may be empty, cover another. */
void range_widen(Range *range, Range other);

/* Sets an error that gives the range, and returns FALSE. */
gboolean range_refuse(const Range *range, GError **error);

/* Whether a clock needs a switch for boost that all CPUs share to be other than it usually is. */
gboolean range_switches_boost(const Range *range, double value);

/* Even steps that the device can take, in rising order. Such a clock is left out unless
 * `may_switch_boost`. */
json_t *range_list_choices(const Range *range, gboolean may_switch_boost);
