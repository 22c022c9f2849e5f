/* [nvidia NAME]: a GPU, as the driver lists it in /proc and as standins/nvml.c reads it. */
#include "devices.h"

static int show_energy_mj(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", sensor_read_j(sensor) * 1e3);
    return 0;
}

static int show_power_mw(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", sensor_read_w(sensor) * 1e3);
    return 0;
}

static int show_pids(void *pids, GString *out)
{
    g_string_printf(out, "%s\n", ((GString *)pids)->str);
    return 0;
}

static int store_pids(void *pids, const char *text)
{
    g_string_assign(pids, text);
    return 0;
}

/* What a board and a MIG instance have in common. */
static void add_device(const char *folder, const char *uuid, const char *model, const char *pids)
{
    tree_text(uuid, "%s/uuid", folder);
    tree_text(model, "%s/name", folder);
    *tree_file("%s/pids", folder) = (File){0666, show_pids, store_pids, g_string_new(pids)};
}

static void add_sensors(const Section *section, const char *folder)
{
    g_autofree char *energy_name = g_strconcat(section->id, ".energy", NULL);
    g_autofree char *power_name = g_strconcat(section->id, ".power", NULL);
    g_autofree char *instant_name = g_strconcat(section->id, ".instant", NULL);
    Sensor *energy = sensor_build(section, energy_name, 20);
    Sensor *power = sensor_beside(energy, power_name);
    Sensor *instant = sensor_beside(energy, instant_name);
    GPtrArray *counted = sensor_loads(section, "counter_measures");
    if (counted->len > 0)
        energy->loads = counted;
    else
        g_ptr_array_unref(counted);
    instant->window_s = 0;
    *tree_file("%s/energy", folder) = (File){0444, show_energy_mj, NULL, energy, energy};
    *tree_file("%s/power", folder) = (File){0444, show_power_mw, NULL, power, power};
    *tree_file("%s/instant", folder) = (File){0444, show_power_mw, NULL, instant, instant};
}

static void add_instances(const Section *section, const char *board, int minor, const char *model)
{
    g_auto(GStrv) slices = section_words(section, "mig");
    for (int i = 0; slices[i]; i++) {
        g_autofree char *folder = g_strdup_printf("%s/mig/%d", board, i);
        g_autofree char *uuid =
            g_strdup_printf("MIG-%02x%02xc0de-0000-5000-8000-%012x", minor, i, i);
        g_autofree char *name = g_strdup_printf("%s MIG %sg", model, slices[i]);
        add_device(folder, uuid, name, "");
        tree_text(slices[i], "%s/slices", folder);
    }
}

void nvidia_build(const Section *section)
{
    static int boards, visible_boards;
    int bus = 0x17 + 0x10 * boards;
    int minor = (int)section_number(section, "minor", boards++);
    const char *model = section_required(section, "model");
    g_autofree char *uuid = g_strdup_printf("GPU-%02xa1b2c3-0000-4000-8000-%012x", minor, minor);
    g_autofree char *information =
        g_strdup_printf("Model: \t\t %s\nIRQ:   \t\t %d\nGPU UUID: \t %s\nBus Type: \t PCIe\n"
                        "Bus Location: \t 0000:%02x:00.0\nDevice Minor: \t %d\nGPU Excluded:\t No",
                        model, 100 + minor, uuid, bus, minor);
    tree_text(information, "/proc/driver/nvidia/gpus/0000:%02x:00.0/information", bus);

    /* NVML skips a board whose device file a cgroup denies, and numbers the rest from 0. */
    tree_folder("/emulator/nvml");
    gboolean is_hidden = section_flag(section, "hidden", FALSE);
    gboolean has_file = section_flag(section, "device_file", TRUE);
    if (has_file)
        tree_file("/dev/nvidia%d", minor)->mode = is_hidden ? 0 : 0666;
    is_hidden |= !has_file;
    g_autofree char *folder = is_hidden ? g_strdup_printf("/emulator/nvml/hidden/%d", minor)
                                        : g_strdup_printf("/emulator/nvml/%d", visible_boards++);
    add_device(folder, uuid, model, section_text(section, "pids", ""));
    tree_number(bus, "%s/bus", folder);
    tree_number((guint64)section_number(section, "busy", 0), "%s/busy", folder);
    add_sensors(section, folder);
    add_instances(section, folder, minor, model);
}
