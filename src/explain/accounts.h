/* A profile's gauges, shared out among its states. */
#pragma once

#include "base/json.h"
#include "regions/profile.h"

typedef struct {
    const Profile *profile;
    double *held_s; /* each state's part of the node's time */
    Attribution *energy;
    GPtrArray *by_gauge;
} Accounts;

Accounts *accounts_new(const Profile *profile);
void accounts_free(Accounts *accounts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accounts, accounts_free)

/* `states` is a GArray of guint in these. */

/* Their energy. The range also covers the doubt in the gauges themselves. */
Portion accounts_energy(const Accounts *accounts, const GArray *states);

/* A new object with their time_s, energy_j, range_j, and "split": "time" where that applies. */
json_t *accounts_figures(const Accounts *accounts, const GArray *states);

/* Adds their components, details (such as the cores) and counters. */
void accounts_add_gauges(const Accounts *accounts, const GArray *states, json_t *figures);

GArray *states_new(void);
