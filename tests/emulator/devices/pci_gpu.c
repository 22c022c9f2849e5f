/* [gpu NAME]: an AMD or Intel GPU on the PCI bus, as its driver and its vendor's library show it.
 */
#include "devices.h"

static int show_energy_uj(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", sensor_read_j(sensor) * 1e6);
    return 0;
}

void gpu_build(const Section *section)
{
    static int n_gpus, n_of_vendor[2];
    const char *driver = section_required(section, "driver");
    gboolean is_amd = g_str_equal(driver, "amdgpu");
    int bus = (int)section_number(section, "bus", 0);
    g_autofree char *address = g_strdup_printf("0000:%02x:00.0", bus);
    g_autofree char *device = g_strconcat("/sys/devices/pci0000:00/", address, NULL);
    g_autofree char *event =
        g_strdup_printf("DRIVER=%s\nPCI_SLOT_NAME=%s\nMODALIAS=pci", driver, address);
    tree_text(event, "%s/uevent", device);
    tree_text(section_required(section, "id"), "%s/device", device);
    tree_link(device, "/sys/bus/pci/drivers/%s/%s", driver, address);
    tree_folder("%s/drm/renderD%d", device, 128 + n_gpus);
    tree_file("/dev/dri/renderD%d", 128 + n_gpus++)->mode = 0666;

    int node = (int)section_number(section, "kfd_node", -1);
    int n_partitions = (int)section_number(section, "partitions", 1);
    for (int i = 0; node >= 0 && i < n_partitions; i++) {
        g_autofree char *properties = g_strdup_printf(
            "cpu_cores_count 0\nsimd_count 152\nlocation_id %d\ndomain 0", bus << 8 | i);
        tree_text(properties, "/sys/class/kfd/kfd/topology/nodes/%d/properties", node + i);
    }

    g_autofree char *folder =
        g_strdup_printf("/emulator/%s/%d", is_amd ? "amdsmi" : "level-zero", n_of_vendor[is_amd]++);
    guint64 busy = (guint64)section_number(section, "busy", 0);
    tree_number(bus, "%s/bus", folder);
    tree_number(busy, "%s/%s", is_amd ? device : folder, is_amd ? "gpu_busy_percent" : "busy");
    if (is_amd)
        tree_number(1 << 30, "%s/mem_info_vram_used", device);
    Sensor *sensor = sensor_build(section, section->id, 1);
    *tree_file("%s/energy", folder) =
        (File){0444, show_energy_uj, .data = sensor, .sensor = sensor};
}
