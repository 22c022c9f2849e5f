/* A stored run's cost and carbon. */
#pragma once

#include "base/json.h"
#include "model/tariff.h"

/* Sets the summary's "bill", unless the tariff is empty: "facility_energy_kwh", and those of
 * "pue", "cost", "currency" and "carbon_g" that the tariff gives. Where a rate changes during
 * the run, it follows the traces in `folder`; without a folder, power is taken to be steady. */
gboolean cost_add(json_t *summary, const char *folder, const Tariff *tariff, GError **error);
