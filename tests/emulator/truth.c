#include "control.h"

#include "sensor.h"
#include "world.h"

static void append_loads(GString *out)
{
    for (guint i = 0; i < world.loads->len; i++) {
        const Load *load = world.loads->pdata[i];
        g_string_append_printf(out,
                               "%s\n  \"%s\": {\"component\": \"%s\", \"power_w\": %.6f, "
                               "\"energy_j\": %.6f, \"watched_j\": %.6f}",
                               i ? "," : "", load->name, load->component,
                               load_power_w(load, world.now_s), load_energy_j(load, world.now_s),
                               load->last_read_j - load->first_read_j);
    }
}

static void append_sensors(GString *out)
{
    for (guint i = 0; i < sensors_all()->len; i++) {
        const Sensor *sensor = sensors_all()->pdata[i];
        g_string_append_printf(
            out, "%s\n  \"%s\": {\"reads\": %" G_GUINT64_FORMAT ", \"watched_j\": %.6f}",
            i ? "," : "", sensor->name, sensor->reads, sensor->last_read_j - sensor->first_read_j);
    }
}

static int show_truth(G_GNUC_UNUSED void *data, GString *out)
{
    g_string_printf(out, "{\"time_s\": %.6f, \"loads\": {", world.now_s);
    append_loads(out);
    g_string_append(out, "\n}, \"sensors\": {");
    append_sensors(out);
    g_string_append(out, "\n}}\n");
    return 0;
}

static double peak_since_s;

static double all_energy_j(double time_s)
{
    double energy_j = 0;
    for (guint i = 0; i < world.loads->len; i++)
        energy_j += load_energy_j(world.loads->pdata[i], time_s);
    return energy_j;
}

/* The highest mean power over any one second since the file was last written. */
static int show_peak(G_GNUC_UNUSED void *data, GString *out)
{
    double peak_w = 0;
    for (int step = 0; peak_since_s + step * 0.02 + 1 <= world.now_s; step++) {
        double from_s = peak_since_s + step * 0.02;
        peak_w = MAX(peak_w, all_energy_j(from_s + 1) - all_energy_j(from_s));
    }
    g_string_printf(out, "%.3f\n", peak_w);
    return 0;
}

/* For adding machines up: the energy at each fiftieth of a second on CLOCK_MONOTONIC since then. */
static int show_history(G_GNUC_UNUSED void *data, GString *out)
{
    for (long step = (long)((world.start_s + peak_since_s) * 50) + 1;
         (double)step / 50 <= world.start_s + world.now_s; step++)
        g_string_append_printf(out, "%ld %.4f\n", step,
                               all_energy_j((double)step / 50 - world.start_s));
    return 0;
}

static int restart_peak(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *text)
{
    peak_since_s = world.now_s;
    return 0;
}

void truth_build(void)
{
    *tree_file("/emulator/peak_w") = (File){0666, show_peak, restart_peak};
    *tree_file("/emulator/history") = (File){0444, show_history};
    *tree_file("/emulator/truth") = (File){0444, show_truth};
}
