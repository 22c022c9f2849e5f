#include "meter/sensors/pmu.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "meter/sensors/library.h"

#define PMUS "/sys/bus/event_source/devices"

/* A generic event's upper half says which PMU of a hybrid processor is meant. */
#define PMU_TYPE_SHIFT 32

/* In the order of the kernel's numbers. */
static const char *const HARDWARE[] = {"cycles",
                                       "instructions",
                                       "cache-references",
                                       "cache-misses",
                                       "branches",
                                       "branch-misses",
                                       "bus-cycles",
                                       "stalled-cycles-frontend",
                                       "stalled-cycles-backend",
                                       "ref-cycles",
                                       NULL};
static const char *const SOFTWARE[] = {
    "cpu-clock",      "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations", "minor-faults", "major-faults", NULL};
static const char *const CACHES[] = {"L1-dcache-", "L1-icache-", "LLC-",  "dTLB-",
                                     "iTLB-",      "branch-",    "node-", NULL};
static const char *const ACCESSES[] = {
    "loads", "stores", "prefetches", "load-misses", "store-misses", "prefetch-misses", NULL};

static int index_of(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return i;
    }
    return -1;
}

static gboolean find_generic(const char *name, PmuEvent *event)
{
    int number = index_of(HARDWARE, name);
    *event = (PmuEvent){.type = PERF_TYPE_HARDWARE, .config = number};
    if (number < 0)
        *event =
            (PmuEvent){.type = PERF_TYPE_SOFTWARE, .config = number = index_of(SOFTWARE, name)};
    for (int cache = 0; number < 0 && CACHES[cache]; cache++) {
        size_t length = strlen(CACHES[cache]);
        if (g_ascii_strncasecmp(name, CACHES[cache], length) == 0 &&
            (number = index_of(ACCESSES, name + length)) >= 0)
            *event = (PmuEvent){.type = PERF_TYPE_HW_CACHE,
                                .config = cache | number % 3 << 8 | number / 3 << 16};
    }
    return number >= 0;
}

typedef struct {
    struct perf_event_attr *attributes;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
} PfmEncoding;

typedef struct {
    int (*initialize)(void);
    int (*encode)(const char *name, int levels, int system, PfmEncoding *encoding);
} Pfm;

enum {
    PFM_KERNEL_AND_USER = 0x9,
    PFM_OS_PERF_EVENT = 1,
};

static int fail(void)
{
    return -1;
}

static gpointer load_pfm(G_GNUC_UNUSED gpointer unused)
{
    static const LibraryFunction functions[] = {
        {"pfm_initialize", offsetof(Pfm, initialize)},
        {"pfm_get_os_event_encoding", offsetof(Pfm, encode)},
        {NULL}};
    static Pfm pfm;
    return library_load((const char *[]){"libpfm.so.4", NULL}, functions, &pfm, fail) &&
                   pfm.initialize() == 0
               ? &pfm
               : NULL;
}

gboolean pmu_event_named(const char *name, PmuEvent *event)
{
    guint64 raw = 0;
    if (find_generic(name, event))
        return TRUE;
    if (*name == 'r' && g_ascii_string_to_unsigned(name + 1, 16, 0, G_MAXUINT64, &raw, NULL)) {
        *event = (PmuEvent){.type = PERF_TYPE_RAW, .config = raw};
        return TRUE;
    }
    static GOnce once = G_ONCE_INIT;
    const Pfm *pfm = g_once(&once, load_pfm, NULL);
    struct perf_event_attr attributes = {0};
    PfmEncoding encoding = {.attributes = &attributes, .size = sizeof encoding};
    gboolean is_known =
        pfm && pfm->encode(name, PFM_KERNEL_AND_USER, PFM_OS_PERF_EVENT, &encoding) == 0;
    *event = (PmuEvent){.type = attributes.type,
                        .config = attributes.config,
                        .config1 = attributes.config1,
                        .config2 = attributes.config2};
    return is_known;
}

gboolean pmu_is_present(Sysroot *root)
{
    g_auto(GStrv) names = sysroot_list(root, PMUS);
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, "cpu") || g_str_equal(*name, "cpu_core") ||
            g_str_has_prefix(*name, "armv") || g_str_equal(*name, "cpum_cf"))
            return TRUE;
    }
    return FALSE;
}

static int open_one(const PmuEvent *event, uint64_t pmu, pid_t pid, gboolean is_user_only)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->type,
        .config = event->config | pmu << PMU_TYPE_SHIFT,
        .config1 = event->config1,
        .config2 = event->config2,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = is_user_only != 0,
        .exclude_hv = is_user_only != 0,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

gboolean pmu_open(Sysroot *root, const PmuEvent *event, pid_t pid, PmuCounter *counter)
{
    *counter = (PmuCounter){{open_one(event, 0, pid, FALSE), -1}};
    if (counter->fds[0] < 0 && (errno == EACCES || errno == EPERM))
        *counter = (PmuCounter){{open_one(event, 0, pid, TRUE), -1}, TRUE};
    if (counter->fds[0] < 0)
        return FALSE;
    gboolean is_generic = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
    int64_t small_cores = is_generic ? sysroot_read_number(root, PMUS "/cpu_atom/type") : -1;
    if (small_cores > 0)
        counter->fds[1] = open_one(event, (uint64_t)small_cores, pid, counter->is_user_only);
    return TRUE;
}

void pmu_close(PmuCounter *counter)
{
    for (size_t i = 0; i < G_N_ELEMENTS(counter->fds); i++) {
        if (counter->fds[i] >= 0)
            close(counter->fds[i]);
    }
}

gboolean pmu_read(const PmuCounter *counter, double *count, double *coverage)
{
    double counted = 0, wanted_ns = 0, running_ns = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(counter->fds) && counter->fds[i] >= 0; i++) {
        uint64_t values[3];
        if (read(counter->fds[i], values, sizeof values) != sizeof values)
            return FALSE;
        counted += (double)values[0];
        wanted_ns = MAX(wanted_ns, (double)values[1]);
        running_ns += (double)values[2];
    }
    *coverage = running_ns > 0 ? MIN(1, running_ns / wanted_ns) : 0;
    *count = running_ns > 0 ? counted / *coverage : 0;
    return running_ns > 0;
}
