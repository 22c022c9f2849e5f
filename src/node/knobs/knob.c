#include "node/knobs/knob.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "meter/sensors/inventory.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

extern const KnobDriver CPUFREQ_DRIVER, UNCORE_DRIVER, POWERCAP_DRIVER, HWMON_DRIVER, HSMP_DRIVER,
    NVML_DRIVER;

/* In order of preference. */
static const KnobDriver *const DRIVERS[] = {
    &CPUFREQ_DRIVER,  /* the cores' clocks and governors */
    &UNCORE_DRIVER,   /* Intel's uncore clock */
    &POWERCAP_DRIVER, /* RAPL's package and memory caps */
    &HWMON_DRIVER,    /* the caps of AMD's and Intel's GPUs, and of EPYC sockets */
    &HSMP_DRIVER,     /* EPYC sockets on older kernels */
    &NVML_DRIVER,     /* NVIDIA's caps and clocks */
};

static void knob_free(gpointer data)
{
    Knob *knob = data;
    g_clear_pointer(&knob->choices, g_array_unref);
    g_clear_pointer(&knob->cpus, g_array_unref);
    g_free(knob);
}

GPtrArray *knobs_discover(Sysroot *root)
{
    GPtrArray *knobs = g_ptr_array_new_with_free_func(knob_free);
    for (size_t i = 0; i < G_N_ELEMENTS(DRIVERS) && !sysroot_is_capture(root); i++)
        DRIVERS[i]->discover(root, knobs);
    return knobs;
}

/* Caps come and go with their devices' sensors. A policy stays listed while its CPUs are offline,
 * and the switches for boost change its range. */
json_t *knobs_inventory(Sysroot *root)
{
    static const char *const switches[] = {"online", "cpufreq/boost", "intel_pstate/no_turbo"};
    json_t *inventory = inventory_of_sensors(root);
    inventory_add(inventory, root, CPU_FOLDER "/cpufreq/policy*");
    inventory_add(inventory, root, CPU_FOLDER "/intel_uncore_frequency/*");
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        g_autofree char *text = sysroot_read(root, CPU_FOLDER "/%s", switches[i]);
        json_object_set_new(inventory, switches[i], json_text(text));
    }
    return inventory;
}

/* A device that two drivers offer is left to the first. */
void knobs_add(GPtrArray *knobs, const KnobDriver *driver, Sysroot *root, Knob knob)
{
    Knob *copy = g_new(Knob, 1);
    *copy = knob;
    copy->driver = driver;
    copy->root = root;
    copy->floor = MAX(knob.floor, knob.min);
    for (guint i = 0; knob.part && i < knobs->len; i++) {
        const Knob *other = knobs->pdata[i];
        if (other->control == knob.control && g_strcmp0(other->part, knob.part) == 0) {
            knob_free(copy);
            return;
        }
    }
    g_ptr_array_add(knobs, copy);
}

double knob_round(const Knob *knob, double value)
{
    if (value >= knob->max && !knob->choices)
        return knob->max;
    double rounded = knob->step > 0 ? floor(value / knob->step + 1e-9) * knob->step : value;
    for (guint i = 0; knob->choices && i < knob->choices->len; i++) {
        double choice = g_array_index(knob->choices, double, i);
        if (i == 0 || choice <= value)
            rounded = choice;
    }
    return MAX(rounded, knob->min);
}

gboolean knob_read(const Knob *knob, double *value)
{
    if (knob->driver->read)
        return knob->driver->read(knob, value);
    *value = (double)sysroot_read_number(knob->root, "%s", knob->files[0]) / knob->scale;
    return *value >= 0;
}

gboolean knob_errno_is_lock(void)
{
    return errno == ENODATA || errno == ENOSYS;
}

gboolean knob_put_text(const Knob *knob, int file, const char *text, GError **error)
{
    if (sysroot_write(knob->root, knob->files[file], text))
        return TRUE;
    if (knob_errno_is_lock())
        return error_failed(error, "%s is locked by the firmware (see the BIOS settings)",
                            knob->id);
    return error_system(error, "%s refused '%s'", knob->files[file], text);
}

gboolean knob_put(const Knob *knob, int file, double value, GError **error)
{
    char text[32];
    g_snprintf(text, sizeof text, "%.0f", value * knob->scale);
    return knob_put_text(knob, file, text, error);
}

double knob_saved_value(const Knob *knob, char *const *saved, int file)
{
    return g_ascii_strtod(saved[file], NULL) / knob->scale;
}

gboolean knob_write(const Knob *knob, double value, gboolean is_strict, char *const *saved,
                    GError **error)
{
    return knob->driver->write ? knob->driver->write(knob, value, is_strict, saved, error)
                               : knob_put(knob, 0, value, error);
}

GStrv knob_save_files(const Knob *knob, GError **error)
{
    g_auto(GStrv) saved = g_new0(char *, KNOB_MAX_FILES + 1);
    for (int i = 0; knob->files[i]; i++) {
        if (!(saved[i] = sysroot_read(knob->root, "%s", knob->files[i]))) {
            error_system(error, "cannot read %s", knob->files[i]);
            return NULL;
        }
    }
    return g_steal_pointer(&saved);
}

GStrv knob_save_value(const Knob *knob, double value)
{
    GStrv saved = g_new0(char *, 2);
    saved[0] = g_strdup_printf("%.0f", value * knob->scale);
    return saved;
}

gboolean knob_restore_value(const Knob *knob, char *const *saved, GError **error)
{
    return knob_write(knob, knob_saved_value(knob, saved, 0), FALSE, saved, error);
}

GStrv knob_save(const Knob *knob, GError **error)
{
    return knob->driver->save ? knob->driver->save(knob, error) : knob_save_files(knob, error);
}

/* Skips a file that already has the saved text: it may be locked, or a write may have side
 * effects. */
gboolean knob_restore(const Knob *knob, char *const *saved, GError **error)
{
    if (knob->driver->restore)
        return knob->driver->restore(knob, saved, error);
    gboolean is_restored = TRUE;
    for (int i = 0; knob->files[i] && saved[i]; i++) {
        g_autofree char *now = sysroot_read(knob->root, "%s", knob->files[i]);
        if (g_strcmp0(now, saved[i]) != 0)
            is_restored &= knob_put_text(knob, i, saved[i], is_restored ? error : NULL);
    }
    return is_restored;
}
