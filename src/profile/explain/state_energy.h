/* A profile's gauges, shared out among its states. */
#pragma once

#include "base/json.h"
#include "profile/attribution/attribute.h"
#include "profile/profile.h"

typedef struct {
    const Profile *profile;
    double *held_s; /* each state's part of the node's time */
    Attribution *energy;
    GPtrArray *by_gauge;
} StateEnergy;

StateEnergy *state_energy_new(const Profile *profile);
void state_energy_free(StateEnergy *state_energy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StateEnergy, state_energy_free)

/* `states` is a GArray of guint in these. */

/* Their energy. The range also covers the doubt in the gauges themselves. */
Portion state_energy_energy(const StateEnergy *state_energy, const GArray *states);

/* A new object with their time_s, energy_j, range_j, and "split": "time" where that applies. */
json_t *state_energy_figures(const StateEnergy *state_energy, const GArray *states);

/* Adds their components, details (such as the cores) and counters. */
void state_energy_add_gauges(const StateEnergy *state_energy, const GArray *states,
                             json_t *figures);

GArray *states_new(void);
