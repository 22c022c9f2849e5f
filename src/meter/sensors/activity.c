#include "meter/sensors/activity.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "meter/sensors/hwmon_chips.h"
#include "meter/sensors/network.h"
#include "meter/sensors/slow_gauges.h"

#define CPUS "/sys/devices/system/cpu"
#define MIB (1 << 20)

/* The mean clock is taken over this many CPUs, evenly spread, unless every core is asked for. */
#define CLOCK_SAMPLE 8

/* How a column is computed: as the mean or the highest of some levels that other threads update. A
 * column with no levels is set directly, in activity_read. */
typedef struct {
    GPtrArray *levels;
    gboolean takes_highest;
    int64_t scale;
} ColumnFormula;

/* The columns that every machine has, in their order. */
enum {
    CPU_BUSY,
    MEMORY_USED,
    DISK_READ,
    DISK_WRITTEN,
    NET_RECEIVED,
    NET_SENT,
};

struct Activity {
    Sensors *sensors;
    GArray *columns, *formulas;
    int64_t *values;
    SlowGauges *gauges;
    Network *network;
    int meminfo;
    GHashTable *core_columns; /* from a CPU's number to its column plus 1 */
    int64_t *first_us;        /* by column: a CPU's busy time at the first reading */
};

static ColumnFormula *add_column(Activity *activity, const char *name, const char *part,
                                 gboolean is_cumulative)
{
    g_array_append_val(activity->columns, ((ActivityColumn){name, part, is_cumulative}));
    g_array_append_val(activity->formulas, ((ColumnFormula){.scale = 1}));
    return &g_array_index(activity->formulas, ColumnFormula, activity->formulas->len - 1);
}

/* Takes the levels, and adds no column if there are none. */
static void add_levels(Activity *activity, const char *name, const char *part,
                       ColumnFormula formula)
{
    while (g_ptr_array_remove(formula.levels, NULL))
        continue;
    if (formula.levels->len > 0)
        *add_column(activity, name, part, FALSE) = formula;
    else
        g_ptr_array_unref(formula.levels);
}

static void add_level(Activity *activity, const char *name, const char *part, int *level,
                      int64_t scale)
{
    ColumnFormula formula = {g_ptr_array_new(), .scale = scale};
    g_ptr_array_add(formula.levels, level);
    add_levels(activity, name, part, formula);
}

static void add_cpus(Activity *activity)
{
    Sysroot *root = activity->sensors->root;
    gboolean is_per_core = activity->sensors->is_per_core;
    g_autofree char *online = sysroot_read(root, CPUS "/online");
    g_autoptr(GArray) cpus = online ? cpulist_expand(online) : NULL;
    ColumnFormula mean = {g_ptr_array_new(), .scale = 1};
    for (guint i = 0; cpus && i < cpus->len;
         i += is_per_core ? 1 : MAX(cpus->len / CLOCK_SAMPLE, 1)) {
        int cpu = g_array_index(cpus, int, i);
        int *mhz =
            slow_gauges_add(activity->gauges,
                            sysroot_open(root, CPUS "/cpu%d/cpufreq/scaling_cur_freq", cpu), 1000);
        g_ptr_array_add(mean.levels, mhz);
        if (!is_per_core)
            continue;
        const char *part = core_channel(root, cpu).part;
        add_column(activity, channel_text("cpu%d/busy_us", cpu), part, TRUE);
        g_hash_table_insert(activity->core_columns, GINT_TO_POINTER(cpu),
                            GUINT_TO_POINTER(activity->columns->len));
        add_level(activity, channel_text("cpu%d/mhz", cpu), part, mhz, 1);
    }
    add_levels(activity, "cpu_mhz", "cpu", mean);
}

static void add_temperature(Activity *activity)
{
    Sysroot *root = activity->sensors->root;
    ColumnFormula hottest = {g_ptr_array_new(), TRUE, 1};
    g_autoptr(GArray) chips = hwmon_chips(root, activity->sensors->gpus);
    for (guint i = 0; i < chips->len; i++) {
        const Chip *chip = &g_array_index(chips, Chip, i);
        if (hwmon_is_processor(chip))
            g_ptr_array_add(hottest.levels,
                            slow_gauges_add(activity->gauges,
                                            sysroot_open(root, "%s/temp1_input", chip->folder),
                                            1000));
    }
    add_levels(activity, "cpu_temperature_c", "cpu", hottest);
}

const char *activity_gpu_name(const Gpu *gpu)
{
    return gpu->is_second_die ? channel_text("%s.1", gpu->name) : gpu->name;
}

static void add_gpu(Activity *activity, Gpu *gpu)
{
    int *busy = &gpu->busy_percent, *memory = &gpu->memory_mib;
    if (gpu->vendor == GPU_AMD) {
        Sysroot *root = activity->sensors->root;
        busy = slow_gauges_add(activity->gauges,
                               sysroot_open(root, "%s/gpu_busy_percent", gpu->folder), 1);
        memory = slow_gauges_add(activity->gauges,
                                 sysroot_open(root, "%s/mem_info_vram_used", gpu->folder), MIB);
    }
    const char *name = activity_gpu_name(gpu);
    add_level(activity, channel_text("%s/busy_percent", name), gpu->part, busy, 1);
    add_level(activity, channel_text("%s/memory_bytes", name), gpu->part, memory, MIB);
}

Activity *activity_open(Sensors *sensors)
{
    Activity *activity = g_new(Activity, 1);
    *activity = (Activity){.sensors = sensors,
                           .columns = g_array_new(FALSE, FALSE, sizeof(ActivityColumn)),
                           .formulas = g_array_new(FALSE, FALSE, sizeof(ColumnFormula)),
                           .gauges = slow_gauges_new(),
                           .network = network_open(sensors->root),
                           .meminfo = sysroot_open(sensors->root, "/proc/meminfo"),
                           .core_columns = g_hash_table_new(NULL, NULL)};
    add_column(activity, "cpu_busy_us", "cpu", TRUE);
    add_column(activity, "memory_used_bytes", "dram", FALSE);
    add_column(activity, "disk_read_bytes", "disk", TRUE);
    add_column(activity, "disk_written_bytes", "disk", TRUE);
    add_column(activity, "net_received_bytes", "node", TRUE);
    add_column(activity, "net_sent_bytes", "node", TRUE);
    add_cpus(activity);
    add_temperature(activity);
    for (guint i = 0; i < sensors->gpus->len; i++) {
        Gpu *gpu = sensors->gpus->pdata[i];
        if (!gpu->is_hidden && !gpu->is_integrated)
            add_gpu(activity, gpu);
    }
    activity->values = g_new(int64_t, activity->columns->len);
    activity->first_us = g_new0(int64_t, activity->columns->len);
    slow_gauges_start(activity->gauges);
    return activity;
}

void activity_close(Activity *activity)
{
    for (guint i = 0; i < activity->formulas->len; i++)
        g_clear_pointer(&g_array_index(activity->formulas, ColumnFormula, i).levels,
                        g_ptr_array_unref);
    slow_gauges_free(activity->gauges);
    network_close(activity->network);
    if (activity->meminfo >= 0)
        close(activity->meminfo);
    g_array_unref(activity->columns);
    g_array_unref(activity->formulas);
    g_hash_table_unref(activity->core_columns);
    g_free(activity->values);
    g_free(activity->first_us);
    g_free(activity);
}

const GArray *activity_columns(const Activity *activity)
{
    return activity->columns;
}

static int64_t combine(const ColumnFormula *formula)
{
    int64_t sum = 0, highest = 0, count = 0;
    for (guint i = 0; formula->levels && i < formula->levels->len; i++) {
        int level = g_atomic_int_get((int *)formula->levels->pdata[i]);
        sum += MAX(level, 0);
        highest = MAX(highest, level);
        count += level >= 0;
    }
    return count == 0 ? ACTIVITY_UNKNOWN
                      : formula->scale * (formula->takes_highest ? highest : sum / count);
}

static int64_t memory_used_bytes(int meminfo)
{
    char text[128];
    ssize_t n = pread(meminfo, text, sizeof text - 1, 0);
    text[MAX(n, 0)] = '\0';
    const char *total = strchr(text, ':'), *available = strstr(text, "MemAvailable:");
    if (!available)
        return ACTIVITY_UNKNOWN;
    return 1024 * (strtoll(total + 1, NULL, 10) - strtoll(strchr(available, ':') + 1, NULL, 10));
}

static void read_cores(Activity *activity)
{
    g_autofree char *text = sysroot_read(activity->sensors->root, "/proc/stat");
    for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
        int cpu = (int)strtol(line + strlen("\ncpu"), &line, 10);
        guint column =
            GPOINTER_TO_UINT(g_hash_table_lookup(activity->core_columns, GINT_TO_POINTER(cpu)));
        if (column-- == 0)
            continue;
        int64_t busy_us = 1 + (int64_t)(1e6 * load_busy_s(line));
        if (activity->first_us[column] == 0)
            activity->first_us[column] = busy_us;
        activity->values[column] = busy_us - activity->first_us[column];
    }
}

const int64_t *activity_read(Activity *activity, int64_t now_ns)
{
    int64_t *values = activity->values;
    Load *load = &activity->sensors->load;
    for (guint i = 0; i < activity->formulas->len; i++)
        values[i] = combine(&g_array_index(activity->formulas, ColumnFormula, i));
    values[CPU_BUSY] = (int64_t)(1e6 * load_cpu_s(load, now_ns));
    values[MEMORY_USED] = memory_used_bytes(activity->meminfo);
    values[DISK_READ] = (int64_t)(load->read_bytes + 0.5);
    values[DISK_WRITTEN] = (int64_t)(load->written_bytes + 0.5);
    network_read(activity->network, &values[NET_RECEIVED], &values[NET_SENT]);
    if (activity->sensors->is_per_core)
        read_cores(activity);
    return values;
}
