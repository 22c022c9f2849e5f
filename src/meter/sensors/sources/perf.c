/* RAPL through perf's power PMU, for where powercap is missing or denied.
 *
 * Each event is opened once on each CPU of the PMU's cpumask, which has one for each package or
 * die. The kernel extends the count to 64 bits.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "meter/sensors/files.h"
#include "meter/sensors/machine.h"

#define PMU "/sys/bus/event_source/devices/power"
#define CORE_PMU PMU "_core"
#define TOPOLOGY "/sys/devices/system/cpu/cpu%d/topology/"

typedef struct {
    const char *name;
    const char *component;
    const char *fragment;
} Event;

static const Event EVENTS[] = {
    {"energy-pkg", "cpu"},  {"energy-cores", "cpu", "core"}, {"energy-gpu", "cpu", "uncore"},
    {"energy-ram", "dram"}, {"energy-psys", "platform"},
};

static int64_t socket_of(Sysroot *root, const GArray *cpus, guint index)
{
    int64_t socket =
        sysroot_read_number(root, TOPOLOGY "physical_package_id", g_array_index(cpus, int, index));
    return socket < 0 ? index : socket;
}

/* "0", or "0/die1" where the mask has several CPUs of that socket. */
static const char *place_of(Sysroot *root, const GArray *cpus, guint index)
{
    int64_t socket = socket_of(root, cpus, index);
    int n_dies = 0, die = 0;
    for (guint i = 0; i < cpus->len; i++) {
        if (socket_of(root, cpus, i) == socket) {
            n_dies++;
            die += i < index;
        }
    }
    return n_dies > 1 ? channel_text("%d/die%d", (int)socket, die)
                      : channel_text("%d", (int)socket);
}

/* AMD has one counter for a socket, and some kernels list a CPU for each of its dies. */
static void drop_mirrors(Sysroot *root, GArray *cpus)
{
    g_autoptr(GHashTable) sockets = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < cpus->len;) {
        if (g_hash_table_add(sockets, GINT_TO_POINTER(socket_of(root, cpus, i))))
            i++;
        else
            g_array_remove_index(cpus, i);
    }
}

static int open_event(Sysroot *root, int64_t type, const char *terms, int cpu)
{
    if (type < 0 || !g_str_has_prefix(terms, "event=") || sysroot_is_capture(root)) {
        errno = ENODEV;
        return -1;
    }
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = (uint32_t)type,
        .config = g_ascii_strtoull(terms + strlen("event="), NULL, 0),
    };
    return held_if_spare(
        (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

static void add_channel(Discovery *discovery, GArray *fds, Channel channel, int fd)
{
    if (fd < 0)
        channel_deny(&channel, errno,
                     "have an administrator run: sysctl kernel.perf_event_paranoid=0");
    g_array_append_val(fds, fd);
    discovery_add(discovery, channel);
}

static void add_event(Discovery *discovery, GArray *fds, const Event *event, const GArray *cpus)
{
    g_autofree char *terms = sysroot_read(discovery->root, PMU "/events/%s", event->name);
    g_autofree char *scale = sysroot_read(discovery->root, PMU "/events/%s.scale", event->name);
    int64_t type = sysroot_read_number(discovery->root, PMU "/type");
    gboolean is_platform = strcmp(event->component, "platform") == 0;

    for (guint i = 0; terms && scale && i < (is_platform ? 1 : cpus->len); i++) {
        const char *place = place_of(discovery->root, cpus, i);
        Channel channel = {
            .name = is_platform ? event->name : channel_text("%s-%s", event->name, place),
            .part = is_platform ? "platform" : channel_text("%s/%s", event->component, place),
            .is_fragment = event->fragment != NULL,
            .refresh_ns = NS_PER_MS,
            .unit_uj = g_ascii_strtod(scale, NULL) * 1e6,
            .max_count = UINT64_MAX,
        };
        if (event->fragment)
            channel.part = channel_text("%s/%s", channel.part, event->fragment);

        add_channel(discovery, fds, channel,
                    open_event(discovery->root, type, terms, g_array_index(cpus, int, i)));
    }
}

/* AMD's cores have a PMU of their own, whose mask has one CPU for each. */
static void add_cores(Discovery *discovery, GArray *fds)
{
    Sysroot *root = discovery->root;
    g_autofree char *mask = sysroot_read(root, CORE_PMU "/cpumask");
    g_autofree char *terms = sysroot_read(root, CORE_PMU "/events/energy-core");
    g_autofree char *scale = sysroot_read(root, CORE_PMU "/events/energy-core.scale");
    g_autoptr(GArray) cpus = mask && terms && scale ? cpulist_expand(mask) : NULL;
    int64_t type = sysroot_read_number(root, CORE_PMU "/type");
    for (guint i = 0; cpus && i < cpus->len; i++) {
        Channel channel = core_channel(root, g_array_index(cpus, int, i));
        channel.unit_uj = g_ascii_strtod(scale, NULL) * 1e6;
        channel.max_count = UINT64_MAX;
        add_channel(discovery, fds, channel,
                    open_event(root, type, terms, g_array_index(cpus, int, i)));
    }
}

static gpointer perf_open(Discovery *discovery)
{
    GArray *fds = g_array_new(FALSE, FALSE, sizeof(int));
    if (!channels_have_sensor(discovery->earlier, "cpu") || discovery->wants_duplicates) {
        g_autofree char *mask = sysroot_read(discovery->root, PMU "/cpumask");
        g_autoptr(GArray) cpus = mask ? cpulist_expand(mask) : NULL;
        if (cpus && machine_is_amd(discovery->machine))
            drop_mirrors(discovery->root, cpus);
        for (size_t i = 0; cpus && cpus->len > 0 && i < G_N_ELEMENTS(EVENTS); i++)
            add_event(discovery, fds, &EVENTS[i], cpus);
    }
    if (discovery->wants_cores)
        add_cores(discovery, fds);
    return fds;
}

static gboolean perf_read(gpointer state, guint index, Reading *reading)
{
    int fd = g_array_index((GArray *)state, int, index);
    return read(fd, &reading->count, sizeof reading->count) == sizeof reading->count;
}

static void perf_close(gpointer state)
{
    g_autoptr(GArray) fds = state;
    for (guint i = 0; i < fds->len; i++) {
        if (g_array_index(fds, int, i) >= 0)
            close(g_array_index(fds, int, i));
    }
}

const Source PERF_SOURCE = {
    .name = "perf",
    .open = perf_open,
    .read = perf_read,
    .close = perf_close,
};
