#include "job/slurm/allocation.h"

#include <string.h>

#include "base/flag.h"
#include "job/slurm/overlap_step.h"
#include "meter/usage/remote_nodes.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

/* The members of the first node's record that are passed to the other nodes. */
static const char *const LABELS[] = {"settings", "policy", "workload"};

struct Allocation {
    const JobOptions *options;
    Launch launch;
    OverlapStep *step; /* NULL after `error` */
    GError *error;
    gboolean is_on_a_node, is_punctual;
};

Allocation *allocation_open(const JobOptions *options)
{
    g_auto(GStrv) nodes = options->this_node || !options->store ? NULL : launch_allocated_nodes();
    gboolean is_on_a_node = launch_is_on_a_node();
    if (!nodes || (!is_on_a_node && !remote_nodes_is_launcher(options->command[0])))
        return NULL;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (char **node = nodes; *node; node++) {
        if (!is_on_a_node || strcmp(*node, launch_node_name()) != 0)
            g_ptr_array_add(others, *node);
    }
    if (others->len == 0)
        return NULL;
    g_ptr_array_add(others, NULL);

    Allocation *allocation = g_new(Allocation, 1);
    *allocation = (Allocation){.options = options, .is_on_a_node = is_on_a_node};
    g_snprintf(allocation->launch.key, sizeof allocation->launch.key, "allocation-%s-%08x%08x",
               launch_job_id(), g_random_int(), g_random_int());
    allocation->step = overlap_step_start(
        (GStrv)others->pdata, NULL, options->per_core ? "cores" : "meter", &allocation->error);
    allocation->is_punctual =
        allocation->step && overlap_step_is_ready(allocation->step, &(double){0}, &(double){0});
    return allocation;
}

void allocation_free(Allocation *allocation)
{
    if (allocation->step) {
        overlap_step_send(allocation->step, json_object());
        overlap_step_finish(allocation->step);
    }
    g_clear_error(&allocation->error);
    g_free(allocation);
}

const Launch *allocation_launch(const Allocation *allocation)
{
    return allocation ? &allocation->launch : NULL;
}

gboolean allocation_is_elsewhere(const Allocation *allocation)
{
    return allocation && allocation->is_punctual && !allocation->is_on_a_node;
}

void allocation_start(Allocation *allocation, const json_t *record, RunWriter *writer)
{
    if (!allocation)
        return;
    if (!allocation->step) {
        g_prefix_error(&allocation->error, "the allocation's other nodes got no meter: ");
        run_writer_flag(writer, FLAG_NO_METERS, allocation->error->message);
        return;
    }
    if (!allocation->is_punctual)
        run_writer_flag(
            writer, FLAG_NODES_CUT,
            "Slurm was slow to start the other nodes' meters, so they miss the job's start");

    const JobOptions *options = allocation->options;
    json_t *labels = json_object();
    json_object_update(labels, options->labels);
    for (size_t i = 0; i < G_N_ELEMENTS(LABELS); i++)
        json_object_set(labels, LABELS[i], json_object_get(record, LABELS[i]));
    overlap_step_send(allocation->step, json_pack("{ss so sO so sf}", "key", allocation->launch.key,
                                                  "store", json_text(options->store), "command",
                                                  json_object_get(record, "command"), "labels",
                                                  labels, "rate_hz", options->rate_hz));
}

void allocation_stop(Allocation *allocation, int exit_status)
{
    if (allocation && allocation->step)
        overlap_step_send(allocation->step, json_pack("{si}", "exit_status", exit_status));
}

/* This node's record is left out of the run, but its flags about lost settings still apply. */
static void pass_on_flags(const json_t *from, json_t *to)
{
    flags_copy_with_effect(json_object_get(to, "flags"), json_object_get(from, "flags"),
                           EFFECT_SETTINGS_CHANGED);
}

json_t *allocation_records(Allocation *allocation, json_t *record)
{
    if (!allocation || !allocation->step)
        return json_pack("[O]", record);
    overlap_step_finish(g_steal_pointer(&allocation->step));
    g_autofree char *folder = store_join_run(allocation->options->store, allocation->launch.key, 0,
                                             g_get_real_time(), NULL);
    json_t *records = folder ? summary_load_records(folder, NULL) : NULL;
    if (records && allocation_is_elsewhere(allocation))
        pass_on_flags(record, json_array_get(records, 0));
    return records ? records : json_pack("[O]", record);
}
