#include "model/wall.h"

#include <math.h>

#include "model/server.h"

/* The data holds servers alone, so other machines follow a rule on the TDP. */
typedef struct {
    double tdp_w;  /* when nothing better is known */
    double base_w; /* board, screen and power supply */
    double idle_per_tdp;
    double load_per_tdp; /* from idle to full load */
} ClientRule;

static const ClientRule CLIENT_RULES[] = {
    [MARKET_DESKTOP] = {65, 20, 0.3, 1.1},
    [MARKET_LAPTOP] = {25, 4, 0.12, 1.25},
    [MARKET_BOARD] = {5, 2, 0.15, 0.9},
};

static WallEstimate client_estimate(const MachineSpec *spec)
{
    const ClientRule *rule = &CLIENT_RULES[spec->cpu.market];
    double typical_w = spec->cpu.tdp_w ? spec->cpu.tdp_w : rule->tdp_w;
    WallEstimate estimate = {
        .tdp_w = (spec->tdp_w ? spec->tdp_w : typical_w) * MAX(spec->chips, 1),
        .ram_gb = spec->ram_gb ? spec->ram_gb : 16,
        .outside_data = TRUE,
    };
    for (int level = 0; level < MODEL_LEVELS; level++) {
        /* The first busy cores run at the highest clocks, so power rises fastest at first. */
        double rise = pow(level / (MODEL_LEVELS - 1.0), 0.8);
        estimate.power_w[level] =
            rule->base_w + estimate.tdp_w * (rule->idle_per_tdp + rule->load_per_tdp * rise);
        estimate.spread[level] = (spec->tdp_w ? 2 : 2.3) - 0.4 * rise;
    }
    return estimate;
}

WallEstimate wall_estimate(const MachineSpec *spec)
{
    if (spec->cpu.market == MARKET_UNKNOWN || spec->cpu.market == MARKET_SERVER)
        return server_estimate(&SERVER_MODEL, spec);
    return client_estimate(spec);
}
