#include "runs/import/load.h"

#include "base/flag.h"
#include "meter/sensors/machine.h"
#include "meter/sensors/modelled.h"

gboolean load_log_init(LoadLog *load, Log *log)
{
    g_autoptr(Sysroot) root =
        log->failure ? NULL : sysroot_new(log->options->sysroot, &log->failure);
    if (!root)
        return FALSE;
    *load = (LoadLog){log, machine_describe(root)};
    load->model = node_model_for(&load->machine);
    return TRUE;
}

void load_log_add(LoadLog *load, int64_t from_ns, int64_t to_ns, double busy)
{
    static const char *const parts[] = {"cpu", "dram", "other"};
    const PowerCurve *curves[] = {&load->model.cpu, &load->model.dram, &load->model.rest};
    Log *log = load->log;
    if (log->feeds->len == 0)
        flag_add(log->flags, FLAG_ESTIMATED_FROM_LOAD,
                 "%s holds CPU use and no power, so energy is estimated for %s with %d CPUs; for "
                 "another machine, give its capture with --sysroot",
                 log->path, load->machine.cpu_name, load->machine.cpus);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        Feed *feed = log_feed(log, CHANNEL_COUNTER, parts[i]);
        feed->channel =
            modelled_channel(parts[i], feed->channel.part, curves[i]->low, curves[i]->high);
        feed->channel.joint_low = load->model.wall.low;
        feed->channel.joint_high = load->model.wall.high;
        log_energy(log, feed, from_ns, to_ns,
                   power_curve_at(curves[i], CLAMP(busy, 0, 1)) * ns_to_s(to_ns - from_ns));
    }
}
