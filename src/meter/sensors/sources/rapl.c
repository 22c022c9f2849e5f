/* RAPL through the powercap class.
 *
 * A zone is known by its name and its parent's, never by its index. dram is a child folder of its
 * package, but is not part of the package's energy.
 */
#include <stdlib.h>
#include <string.h>

#include "meter/sensors/files.h"
#include "meter/sensors/machine.h"

#define POWERCAP "/sys/class/powercap"
#define AMD_UNIT_NJ 15258

/* Only root may read the counter, because it is a side channel. So the remedy is for one group. */
#define REMEDY                                                                                     \
    "have an administrator run: chgrp GROUP " POWERCAP "/*/energy_uj && chmod g+r " POWERCAP       \
    "/*/energy_uj"

typedef struct {
    Discovery *discovery;
    HeldFiles *files;
    const char *package; /* the latest package zone: its name, */
    const char *place;   /* and "0" or "0/die1" */
    int64_t package_count;
} ZoneWalk;

/* The range is 2^32 - 1 units of a whole number of nanojoules. */
static int64_t unit_nj(int64_t range_uj)
{
    return (int64_t)((double)range_uj * 1e3 / UINT32_MAX + 0.5);
}

/* AMD has one counter for a socket, which some kernels show once for each die. */
static gboolean mirrors_first_die(ZoneWalk *walk, const char *zone, int die, int64_t range_uj)
{
    if (unit_nj(range_uj) != AMD_UNIT_NJ && !machine_is_amd(walk->discovery->machine))
        return FALSE;
    int64_t count = sysroot_read_number(walk->discovery->root, POWERCAP "/%s/energy_uj", zone);
    if (die == 0)
        walk->package_count = count;
    int64_t apart_uj = llabs(count - walk->package_count);
    return die > 0 && MIN(apart_uj, llabs(range_uj - apart_uj)) < 50000000;
}

static void place_package(ZoneWalk *walk, const char *zone, const char *name, int64_t range_uj)
{
    char *end = NULL;
    int socket = (int)strtol(name + strlen("package-"), &end, 10);
    walk->package = g_intern_string(name);
    walk->place = channel_text("%d", socket);
    if (g_str_has_prefix(end, "-die-")) {
        int die = (int)strtol(end + strlen("-die-"), NULL, 10);
        walk->place = channel_text("%d/die%d", socket,
                                   mirrors_first_die(walk, zone, die, range_uj) ? 0 : die);
    }
}

static void add_zone(ZoneWalk *walk, const char *zone)
{
    Sysroot *root = walk->discovery->root;
    g_autofree char *name = sysroot_read(root, POWERCAP "/%s/name", zone);
    if (!name)
        return;
    int64_t range_uj = sysroot_read_number(root, POWERCAP "/%s/max_energy_range_uj", zone);
    gboolean is_rapl = g_str_has_prefix(zone, "intel-rapl");
    gboolean is_child = strchr(zone, ':') != strrchr(zone, ':');
    Channel channel = {
        .name = g_intern_string(name),
        .label = g_intern_string(zone),
        .remedy = REMEDY,
        .refresh_ns = NS_PER_MS,
        .unit_uj = 1,
        .max_count = range_uj > 0 ? range_uj + MAX(unit_nj(range_uj) / 1000, 1) - 1 : 0,
    };

    if (!is_child)
        walk->package = NULL;
    if (is_rapl && g_str_has_prefix(name, "package-")) {
        place_package(walk, zone, name, range_uj);
        channel.part = channel_text("cpu/%s", walk->place);
    } else if (is_rapl && g_str_has_prefix(name, "psys")) {
        channel.part = "platform";
    } else if (walk->package) {
        channel.name = channel_text("%s/%s", walk->package, name);
        channel.is_fragment = strcmp(name, "dram") != 0;
        channel.part = channel.is_fragment ? channel_text("cpu/%s/%s", walk->place, name)
                                           : channel_text("dram/%s", walk->place);
    } else {
        /* Nothing says what this covers, so it is shown and not counted. */
        channel.part = channel_text("other/%s", zone);
        channel.is_fragment = TRUE;
    }

    gboolean has_only_power = range_uj < 0 &&
                              sysroot_read_number(root, POWERCAP "/%s/energy_uj", zone) < 0 &&
                              sysroot_read_number(root, POWERCAP "/%s/power_uw", zone) >= 0;
    channel.kind = has_only_power ? CHANNEL_POWER : CHANNEL_COUNTER;
    g_autofree char *path =
        g_strdup_printf(POWERCAP "/%s/%s", zone, has_only_power ? "power_uw" : "energy_uj");
    held_files_add(walk->files, walk->discovery, channel, path, 0);
}

/* Orders TYPE:N:M by hexadecimal index, with each parent before its children and the main
 * control type before intel-rapl-mmio, which offers some of the same counters again. */
static int compare_zones(const void *a, const void *b)
{
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    int order = (int)strcspn(left, ":") - (int)strcspn(right, ":");
    if (order == 0)
        order = strncmp(left, right, strcspn(left, ":"));
    while (order == 0 && (left = strchr(left, ':')) && (right = strchr(right, ':')))
        order = (int)(strtol(++left, NULL, 16) - strtol(++right, NULL, 16));
    return order ? order : strcmp(*(char *const *)a, *(char *const *)b);
}

static gpointer rapl_open(Discovery *discovery)
{
    g_auto(GStrv) zones = sysroot_list(discovery->root, POWERCAP);
    qsort(zones, g_strv_length(zones), sizeof *zones, compare_zones);
    ZoneWalk walk = {.discovery = discovery, .files = held_files_new()};
    for (char **zone = zones; *zone; zone++) {
        if (strchr(*zone, ':'))
            add_zone(&walk, *zone);
    }
    return walk.files;
}

const Source RAPL_SOURCE = {
    .name = "rapl",
    .open = rapl_open,
    .read = held_files_read,
    .close = held_files_close,
};
