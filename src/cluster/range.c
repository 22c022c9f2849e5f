#include "cluster/range.h"

#include "cluster/power.h"

Range range_of(const GPtrArray *members, const Job *job)
{
    Range range = {0};
    for (guint i = 0; i < members->len; i++) {
        const Member *member = members->pdata[i];
        if (job ? member->job != job : !member_is_usable(member))
            continue;
        double weight = 1.0 / ++range.n_nodes;
        range.floor_w += weight * (member->lessee.floor_w - range.floor_w);
        range.peak_w += weight * (member->lessee.peak_w - range.peak_w);
        range.idle_w += weight * (power_idle_w(member) - range.idle_w);
        range.rest_w += weight * (member->rest_w - range.rest_w);
        range.n_free += !member->job;
        range.cpus = MAX(range.cpus, member->cpus);
    }
    return range;
}

Range range_of_partition(const Partition *partition)
{
    if (!partition)
        return (Range){0};
    Range range = range_of(partition->members, NULL);
    range.least_nodes = partition->least_nodes;
    for (guint i = 0; i < partition->members->len; i++)
        range.most_nodes += !((const Member *)partition->members->pdata[i])->is_reserved;
    range.most_nodes = MIN(range.most_nodes, partition->most_nodes);
    return range;
}
