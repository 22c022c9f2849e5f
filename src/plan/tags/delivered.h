/* Forecasts for a CPU's clock, which follow the clock that was delivered.
 *
 * That differs from the setting at the top of the range. A boost step may be listed 1 MHz above the
 * base clock and run far faster, and a processor with all its cores busy may stay well below its
 * highest step.
 */
#pragma once

#include "model/projection.h"

/* As projection_forecast, which it equals where no run has a `delivered` clock. */
GArray *delivered_forecast(const Sweep *runs, const GPtrArray *others, const GArray *settings,
                           double default_setting);
