#include "meter/sensors/hwmon_chips.h"

#include <math.h>
#include <string.h>

#include "meter/channel.h"

#define HWMON "/sys/class/hwmon"

static void find_card(Sysroot *root, const GPtrArray *gpus, Chip *chip)
{
    static const char key[] = "PCI_SLOT_NAME=";
    g_autofree char *event = sysroot_read(root, "%s/uevent", chip->device);
    char *address = event ? strstr(event, key) : NULL;
    if (address) {
        address[strcspn(address, "\n")] = '\0';
        chip->is_card = TRUE;
        chip->gpu = gpus_named(gpus, address + strlen(key));
    }
}

GArray *hwmon_chips(Sysroot *root, const GPtrArray *gpus)
{
    GArray *chips = g_array_new(FALSE, FALSE, sizeof(Chip));
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) entries = sysroot_list(root, HWMON);
    for (char **entry = entries; *entry; entry++) {
        Chip chip = {.folder = channel_text(HWMON "/%s", *entry),
                     .device = channel_text(HWMON "/%s/device", *entry)};
        g_autofree char *name = sysroot_read(root, "%s/name", chip.folder);
        if (!name && !(name = sysroot_read(root, "%s/name", chip.device)))
            continue;
        chip.driver = g_intern_string(name);
        chip.number = GPOINTER_TO_INT(g_hash_table_lookup(counts, name));
        g_hash_table_insert(counts, (gpointer)chip.driver, GINT_TO_POINTER(chip.number + 1));
        find_card(root, gpus, &chip);
        if (!chip.gpu || !chip.gpu->is_second_die)
            g_array_append_val(chips, chip);
    }
    return chips;
}

gboolean hwmon_has_chips(Sysroot *root)
{
    g_auto(GStrv) entries = sysroot_list(root, HWMON);
    return entries[0] != NULL;
}

gboolean hwmon_is_processor(const Chip *chip)
{
    static const char *const drivers[] = {"coretemp", "k10temp", "zenpower", "cpu_thermal", NULL};
    return g_strv_contains(drivers, chip->driver);
}

double hwmon_hottest_c(Sysroot *root, const GPtrArray *gpus)
{
    g_autoptr(GArray) chips = hwmon_chips(root, gpus);
    int64_t hottest_mc = 0;
    for (guint i = 0; i < chips->len; i++) {
        const Chip *chip = &g_array_index(chips, Chip, i);
        int64_t own_mc = hwmon_is_processor(chip)
                             ? sysroot_read_number(root, "%s/temp1_input", chip->folder)
                             : 0;
        hottest_mc = MAX(hottest_mc, own_mc);
    }
    return hottest_mc > 0 ? (double)hottest_mc / 1e3 : NAN;
}
