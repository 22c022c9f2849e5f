#include "control/topology.h"

#include "base/hostlist.h"

#define CPUS "/sys/devices/system/cpu"

typedef struct {
    int64_t package, core;
    int cpu;
} Place;

static int compare_places(gconstpointer a, gconstpointer b)
{
    const Place *left = a, *right = b;
    if (left->package != right->package)
        return left->package < right->package ? -1 : 1;
    if (left->core != right->core)
        return left->core < right->core ? -1 : 1;
    return left->cpu - right->cpu;
}

GArray *topology_cpus_of(Sysroot *root, const Request *request)
{
    g_autofree char *list = sysroot_read(root, CPUS "/online");
    g_autoptr(GArray) online = cpulist_expand(list ? list : "");
    const JobFields *job = &request->job;
    if (online && job->n_node_cpus > 0 && job->n_cpus >= job->n_node_cpus)
        return g_steal_pointer(&online);

    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Place));
    for (guint i = 0; online && i < online->len; i++) {
        int cpu = g_array_index(online, int, i);
        Place place = {sysroot_read_number(root, CPUS "/cpu%d/topology/physical_package_id", cpu),
                       sysroot_read_number(root, CPUS "/cpu%d/topology/core_id", cpu), cpu};
        g_array_append_val(places, place);
    }
    g_array_sort(places, compare_places);
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint i = 0; i < places->len; i++) {
        if (request_names_cpu(request, (int)((guint64)i * job->n_node_cpus / places->len)))
            g_array_append_val(cpus, g_array_index(places, Place, i).cpu);
    }
    return cpus;
}
