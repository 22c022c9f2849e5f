#include "meter/sensors/calibration_file.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/text.h"
#include "meter/sensors/machine.h"

#define FORMAT 1
#define MOST_W 1e6

/* The kernel keeps back a varying part of the memory. */
#define MEMORY_TOLERANCE 0.1

static const char *const PART_NAMES[N_CALIBRATED] = {"cpu", "dram", "other"};

static char *file_name(const MachineFacts *machine)
{
    g_autofree char *name = machine_processor_name(machine), *kind = text_slug(name);
    return g_strdup_printf("%s-%d-cpus.json", kind, machine->cpus);
}

char *calibration_own_path(const MachineFacts *machine)
{
    g_autofree char *name = file_name(machine);
    return g_build_filename(g_get_user_config_dir(), "joulery", "calibration", name, NULL);
}

static gboolean is_range(double low, double high)
{
    return low >= 0 && low <= 1 && high >= 1 && high < 100;
}

static gboolean read_curve(json_t *object, PowerCurve *curve)
{
    json_t *levels = NULL;
    if (json_unpack(object, "{so s[FF]}", "power_w", &levels, "range", &curve->low, &curve->high) !=
        0)
        return FALSE;
    for (int level = 0; level < MODEL_LEVELS; level++) {
        const json_t *value = json_array_get(levels, level);
        curve->power_w[level] = json_number_value(value);
        if (!json_is_number(value) || curve->power_w[level] < 0 || curve->power_w[level] > MOST_W)
            return FALSE;
    }
    return is_range(curve->low, curve->high);
}

static gboolean read_drive(json_t *object, DriveModel *drive)
{
    DriveActivity *cost = &drive->cost_j;
    return json_unpack(object, "{sF sF sF sF sF sF s[FF]}", "idle_w", &drive->idle_w, "active_w",
                       &drive->active_w, "read_j", &cost->reads, "write_j", &cost->writes,
                       "read_byte_j", &cost->read_bytes, "written_byte_j", &cost->written_bytes,
                       "range", &drive->low, &drive->high) == 0 &&
           drive->idle_w >= 0 && drive->active_w >= drive->idle_w && drive->active_w <= MOST_W &&
           is_range(drive->low, drive->high);
}

static Calibration *from_json(json_t *document)
{
    g_autoptr(Calibration) calibration = calibration_new();
    json_t *parts = NULL, *drives = NULL, *entry = NULL;
    if (json_unpack(document, "{so so s[FF]}", "parts", &parts, "drives", &drives, "range",
                    &calibration->low, &calibration->high) != 0 ||
        !is_range(calibration->low, calibration->high))
        return NULL;
    for (CalibratedPart part = 0; part < N_CALIBRATED; part++) {
        entry = json_object_get(parts, PART_NAMES[part]);
        calibration->has_part[part] = entry != NULL;
        if (entry && !read_curve(entry, &calibration->curves[part]))
            return NULL;
    }
    const char *name = NULL;
    json_object_foreach (drives, name, entry) {
        DriveModel drive;
        if (!read_drive(entry, &drive))
            return NULL;
        calibration_set_drive(calibration, name, &drive);
    }
    return g_steal_pointer(&calibration);
}

/* A file that the configuration names is used whatever machine it was made on. */
static Calibration *load(const char *path, const MachineFacts *machine, GError **error)
{
    g_autoptr(json_t) document = json_read(path, JSON_LIMIT_MIB, error);
    if (!document)
        return NULL;
    double ram_gb = json_get_number(json_object_get(document, "machine"), "ram_gb");
    Calibration *calibration = NULL;
    if (json_get_number(document, "format") > FORMAT)
        error_input(error, "it is from a newer joulery");
    else if (machine && fabs(ram_gb - machine->ram_gb) > MEMORY_TOLERANCE * machine->ram_gb)
        error_input(error, "it is for %.0f GB of memory, and this machine has %.0f", ram_gb,
                    machine->ram_gb);
    else if (!(calibration = from_json(document)))
        error_input(error, "it is not a calibration");
    return calibration;
}

Calibration *calibration_find(Sysroot *root, const MachineFacts *machine, json_t *flags)
{
    const char *named = config_get(sysroot_config(root), "sensors", "calibration", NULL);
    if (sysroot_is_capture(root) || g_strcmp0(named, "none") == 0)
        return NULL;
    g_autofree char *own = calibration_own_path(machine);
    g_autofree char *site = g_strconcat(sysroot_folder(root), CONFIG_SITE_FOLDER "/calibration",
                                        strrchr(own, '/'), NULL);
    const char *paths[] = {named ? named : own, named ? NULL : site, NULL};
    for (const char **path = paths; *path; path++) {
        if (!named && access(*path, F_OK) != 0)
            continue;
        g_autoptr(GError) error = NULL;
        Calibration *calibration = load(*path, named ? NULL : machine, &error);
        if (calibration)
            return calibration;
        flag_add(flags, FLAG_BAD_SETTING, "the calibration %s is not used: %s", *path,
                 error->message);
    }
    return NULL;
}

static json_t *describe_drive(const DriveModel *drive)
{
    const DriveActivity *cost = &drive->cost_j;
    return json_pack("{sf sf sf sf sf sf s[ff]}", "idle_w", drive->idle_w, "active_w",
                     drive->active_w, "read_j", cost->reads, "write_j", cost->writes, "read_byte_j",
                     cost->read_bytes, "written_byte_j", cost->written_bytes, "range", drive->low,
                     drive->high);
}

json_t *calibration_to_json(const Calibration *calibration, const MachineFacts *machine)
{
    json_t *parts = json_object(), *drives = json_object();
    for (CalibratedPart part = 0; part < N_CALIBRATED; part++) {
        const PowerCurve *curve = &calibration->curves[part];
        if (!calibration->has_part[part])
            continue;
        json_t *levels = json_array();
        for (int level = 0; level < MODEL_LEVELS; level++)
            json_array_append_new(levels, json_real(round(curve->power_w[level] * 1e3) / 1e3));
        json_object_set_new(
            parts, PART_NAMES[part],
            json_pack("{so s[ff]}", "power_w", levels, "range", curve->low, curve->high));
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, calibration->drives);
    for (gpointer name, drive; g_hash_table_iter_next(&iterator, &name, &drive);)
        json_object_set_new(drives, name, describe_drive(drive));
    return json_pack("{si s{so si sf} so s[ff] so}", "format", FORMAT, "machine", "cpu",
                     json_text(machine->cpu_name), "cpus", machine->cpus, "ram_gb", machine->ram_gb,
                     "parts", parts, "range", calibration->low, calibration->high, "drives",
                     drives);
}
