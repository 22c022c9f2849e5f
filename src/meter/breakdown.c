#include "meter/breakdown.h"

#include "meter/tree.h"

typedef struct {
    double container_uj;
    double measured_uj, estimated_uj; /* inside it */
} Balance;

static void balance_add(Balance *balance, const GArray *channels, guint index, double energy_uj)
{
    const Channel *channel = channel_at(channels, index);
    if (channel->role == ROLE_CONTAINER)
        balance->container_uj += energy_uj;
    else if (channel->role == ROLE_COUNTED && tree_is_contained(channels, channel))
        *(channel->is_estimate ? &balance->estimated_uj : &balance->measured_uj) += energy_uj;
}

static double balance_other_uj(const Balance *balance)
{
    return MAX(0, balance->container_uj - balance->measured_uj - balance->estimated_uj);
}

/* The factor that makes an estimate fit in the container. A container that reads less than the
 * sensors inside it is faulty, and does not scale the estimates. */
static double balance_scale(const Balance *balance, const GArray *channels, const Channel *channel)
{
    double room_uj = balance->container_uj - balance->measured_uj;
    gboolean shrinks = channel->is_estimate && room_uj > 0 && room_uj < balance->estimated_uj &&
                       tree_is_contained(channels, channel);
    return shrinks ? room_uj / balance->estimated_uj : 1;
}

void breakdown_split(const GArray *channels, const double *totals_uj,
                     double components_uj[N_COMPONENTS])
{
    Balance balance = {0};
    for (guint i = 0; i < channels->len; i++)
        balance_add(&balance, channels, i, totals_uj[i]);

    for (Component component = 0; component < N_COMPONENTS; component++)
        components_uj[component] = 0;
    components_uj[COMPONENT_OTHER] = balance_other_uj(&balance);
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel->role == ROLE_COUNTED)
            components_uj[channel->component] +=
                totals_uj[i] * balance_scale(&balance, channels, channel);
    }
}

/* The model's range for a whole machine is narrower than the sum of its parts' ranges, because
 * their errors partly cancel. */
static void narrow_to_joint_range(const GArray *channels, const Total *totals, Total *machine)
{
    Total change = {0};
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel->joint_high == 0)
            continue;
        if (channel->role != ROLE_COUNTED)
            return;
        change.low_uj += totals[i].energy_uj * channel->joint_low - totals[i].low_uj;
        change.high_uj += totals[i].energy_uj * channel->joint_high - totals[i].high_uj;
    }
    total_add(machine, &change, 1);
}

Breakdown breakdown_of(const GArray *channels, const Total *totals)
{
    Balance balance = {0};
    Total container = {0}, inside = {0}, outside = {0};
    for (guint i = 0; i < channels->len; i++) {
        if (totals[i].is_known)
            balance_add(&balance, channels, i, totals[i].energy_uj);
        if (totals[i].is_known && channel_at(channels, i)->role == ROLE_CONTAINER)
            total_add(&container, &totals[i], 1);
    }

    Breakdown result = {0};
    double least_measured_uj = 0;
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel->role != ROLE_COUNTED || !totals[i].is_known)
            continue;
        double scale = balance_scale(&balance, channels, channel);
        gboolean is_inside = container.is_known && tree_is_contained(channels, channel);
        total_add(&result.components[channel->component], &totals[i], scale);
        total_add(is_inside ? &inside : &outside, &totals[i], scale);
        if (is_inside && !channel->is_estimate)
            least_measured_uj += totals[i].low_uj;
    }

    result.machine = outside;
    if (!container.is_known) {
        narrow_to_joint_range(channels, totals, &result.machine);
        return result;
    }

    double other_uj = balance_other_uj(&balance);
    double estimated_share =
        MIN(1, (container.estimated_uj + inside.estimated_uj) / MAX(container.energy_uj, 1));
    Total remainder = {.is_known = TRUE,
                       .energy_uj = other_uj,
                       .estimated_uj = other_uj * estimated_share,
                       .low_uj = CLAMP(container.low_uj - inside.high_uj, 0, other_uj),
                       .high_uj = MAX(container.high_uj - inside.low_uj, other_uj)};
    total_add(&result.components[COMPONENT_OTHER], &remainder, 1);

    result.shortfall_uj = MAX(0, least_measured_uj - container.high_uj);
    /* The total has the container's range, however uncertain its split into components is. */
    total_add(&result.machine, container.energy_uj < balance.measured_uj ? &inside : &container, 1);
    result.machine.high_uj = MAX(result.machine.high_uj, outside.high_uj + container.high_uj);
    /* A container that is a little below its parts may be the one that is right. */
    if (2 * container.energy_uj > balance.measured_uj && result.shortfall_uj > 0)
        result.machine.low_uj = outside.low_uj + container.low_uj;
    return result;
}
