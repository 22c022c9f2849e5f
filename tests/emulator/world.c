#include "world.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    HISTORY_LIMIT = 1 << 16
};

#define POWER_EXPONENT 2.5
#define LOWEST_CLOCK 0.2
#define QUOTA_PERIOD_US 50000

typedef struct {
    double duration_s, power_w;
} Step;

/* From `start_s`, when it had used `energy_j`, a load drew `power_w`. */
typedef struct {
    double start_s, energy_j, power_w;
} Stretch;

World world = {.scale = 1};

/* The real CPUs whose use the machine follows, if any. */
static struct {
    const char *path;
    double cpus;
    double counted_s;
    const char *quota_path; /* a cgroup's, which makes the real work keep to the emulated clock */
    double clock;           /* that the quota was last set for */
    int pid;                /* where the path is "process" */
} followed;

static const Stretch *stretch_at(const Load *load, double time_s)
{
    guint i = load->history->len - 1;
    while (i > 0 && g_array_index(load->history, Stretch, i).start_s > time_s)
        i--;
    return &g_array_index(load->history, Stretch, i);
}

double load_energy_j(const Load *load, double time_s)
{
    const Stretch *stretch = stretch_at(load, time_s);
    return stretch->energy_j + stretch->power_w * (time_s - stretch->start_s);
}

double load_power_w(const Load *load, double time_s)
{
    return stretch_at(load, time_s)->power_w;
}

Load *load_named(const char *name)
{
    for (guint i = 0; i < world.loads->len; i++) {
        if (strcmp(((Load *)world.loads->pdata[i])->name, name) == 0)
            return world.loads->pdata[i];
    }
    return NULL;
}

/* A fixed level of use is a rate of work, which takes more of the time at a lower clock. */
static double busy_at(const Load *load, double clock)
{
    if (load->work_s > 0)
        return 1;
    return followed.path ? world.use : fmin(1, world.use / clock);
}

static double power_at(const Load *load, double clock)
{
    return load->power_w + load->active_w * busy_at(load, clock) * pow(clock, POWER_EXPONENT);
}

/* A quota is set before the work comes, so it must suit a fully busy CPU. */
static gboolean is_over_cap(const Load *load, double clock)
{
    double busy_w = load->power_w + load->active_w * pow(clock, POWER_EXPONENT);
    return (followed.quota_path ? busy_w : power_at(load, clock)) > load->cap_w;
}

static double present_clock(const Load *load)
{
    double low = fmin(LOWEST_CLOCK, load->clock), high = load->clock;
    if (load->cap_w == 0 || !is_over_cap(load, high))
        return high;
    while (high - low > 1e-6)
        *(is_over_cap(load, (low + high) / 2) ? &high : &low) = (low + high) / 2;
    return low;
}

static double present_power_w(const Load *load)
{
    return power_at(load, present_clock(load)) * world.scale;
}

static void begin_stretch(Load *load, double start_s, double extra_j)
{
    Stretch stretch = {start_s, load_energy_j(load, start_s) + extra_j, present_power_w(load)};
    if (extra_j == 0 && stretch.power_w == load_power_w(load, start_s))
        return;
    if (load->history->len == HISTORY_LIMIT)
        g_array_remove_range(load->history, 0, HISTORY_LIMIT / 2);
    g_array_append_val(load->history, stretch);
}

void load_spend(Load *load, double energy_j)
{
    begin_stretch(load, world.now_s, energy_j);
}

/* The number is the whole of cpu.cfs_quota_us, and the start of cpu.max. */
static void set_quota(void)
{
    double clock = present_clock(load_named("cpu0"));
    FILE *file = fabs(clock - followed.clock) > 0.002 ? fopen(followed.quota_path, "w") : NULL;
    if (!file)
        return;
    fprintf(file, "%.0f\n", QUOTA_PERIOD_US * followed.cpus * clock);
    fclose(file);
    followed.clock = clock;
}

void world_changed(void)
{
    if (followed.quota_path)
        set_quota();
    for (guint i = 0; i < world.loads->len; i++)
        begin_stretch(world.loads->pdata[i], world.now_s, 0);
}

static void run_script(Load *load)
{
    while (load->script->len && load->next_step_s <= world.now_s) {
        Step step = g_array_index(load->script, Step, load->next_step++ % load->script->len);
        load->power_w = step.power_w;
        begin_stretch(load, load->next_step_s, 0);
        load->next_step_s += step.duration_s;
    }
}

static void read_journal(Load *load)
{
    struct {
        double time_s, power_w;
    } entries[64];
    for (ssize_t size = sizeof entries; load->journal >= 0 && size == sizeof entries;) {
        size = pread(load->journal, entries, sizeof entries, load->journal_offset);
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries; i++) {
            if (entries[i].time_s == 0)
                return;
            load->power_w = entries[i].power_w;
            begin_stretch(load, entries[i].time_s - world.start_s, 0);
            load->journal_offset += sizeof *entries;
        }
    }
}

/* How long the followed process's "stress" threads have waited for a real CPU. The emulated
 * machine is theirs alone, so there they would have run. */
static double stress_waited_s(void)
{
    static GHashTable *waited_us_by_thread;
    static double total_s;
    if (!waited_us_by_thread)
        waited_us_by_thread = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", followed.pid);
    g_autoptr(GDir) threads = g_dir_open(tasks, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *name_path = g_build_filename(tasks, thread, "comm", NULL), *name = NULL;
        g_autofree char *path = g_build_filename(tasks, thread, "schedstat", NULL), *times = NULL;
        if (!g_file_get_contents(name_path, &name, NULL, NULL) || !g_str_equal(name, "stress\n") ||
            !g_file_get_contents(path, &times, NULL, NULL) || !strchr(times, ' '))
            continue;
        gsize waited_us = g_ascii_strtoull(strchr(times, ' '), NULL, 10) / 1000;
        gsize before_us = GPOINTER_TO_SIZE(g_hash_table_lookup(waited_us_by_thread, thread));
        g_hash_table_insert(waited_us_by_thread, g_strdup(thread), GSIZE_TO_POINTER(waited_us));
        total_s += (double)(waited_us - before_us) / 1e6;
    }
    return total_s;
}

/* CPU seconds from /proc/stat, a cgroup's cpu.stat or its cpuacct.usage; -1 if unreadable. */
static double real_cpu_s(void)
{
    clockid_t clock;
    struct timespec used = {0};
    if (g_str_equal(followed.path, "process")) {
        if (followed.pid && clock_getcpuclockid(followed.pid, &clock) == 0)
            clock_gettime(clock, &used);
        return (double)used.tv_sec + (double)used.tv_nsec / 1e9 + stress_waited_s();
    }
    g_autofree char *text = NULL;
    if (!g_file_get_contents(followed.path, &text, NULL, NULL))
        return -1;
    if (g_str_has_prefix(text, "usage_usec"))
        return strtod(text + strlen("usage_usec"), NULL) / 1e6;
    if (!g_str_has_prefix(text, "cpu "))
        return strtod(text, NULL) / 1e9;
    double ticks = 0;
    char *next = text + strlen("cpu ");
    for (int field = 0; field < 3; field++) /* user, nice, system */
        ticks += strtod(next, &next);
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

/* The kernel counts in ticks, so what does not fit into this interval waits for the next. */
static void follow_real_cpus(double elapsed_s)
{
    double used_s = real_cpu_s() - followed.counted_s;
    double room_s = elapsed_s * followed.cpus * (followed.clock > 0 ? followed.clock : 1);
    world.use = CLAMP(used_s / room_s, 0, 1);
    followed.counted_s += world.use * room_s;
    world_changed();
}

static void do_work(Load *load, double elapsed_s)
{
    double slowness = 1 - load->sensitivity + load->sensitivity / present_clock(load);
    double needed_s = load->work_s * slowness;
    load->work_s = fmax(0, load->work_s - elapsed_s / slowness);
    if (needed_s > 0 && load->work_s == 0)
        begin_stretch(load, world.now_s + needed_s, 0);
}

void world_advance(void)
{
    double now_s = (double)g_get_monotonic_time() / 1e6 - world.start_s;
    double elapsed_s = now_s - world.now_s;
    if (followed.path && elapsed_s > 0)
        follow_real_cpus(elapsed_s);
    const Load *first = load_named("cpu0");
    world.busy_s += (first ? busy_at(first, present_clock(first)) : world.use) * elapsed_s;
    for (guint i = 0; i < world.loads->len; i++)
        do_work(world.loads->pdata[i], elapsed_s);
    world.now_s = now_s;
    for (guint i = 0; i < world.loads->len; i++) {
        run_script(world.loads->pdata[i]);
        read_journal(world.loads->pdata[i]);
    }
}

void world_start(void)
{
    world.start_s = (double)g_get_monotonic_time() / 1e6;
    world.loads = g_ptr_array_new();
}

void world_follow(double pid)
{
    followed.pid = (int)pid;
    followed.counted_s = 0;
}

void use_build(const Section *section)
{
    world.use = section_number(section, "level", 0);
    world.scale = section_number(section, "scale", 1);
    followed.path = section_text(section, "follow", NULL);
    followed.quota_path = section_text(section, "quota", NULL);
    followed.cpus = section_number(section, "cpus", (double)sysconf(_SC_NPROCESSORS_ONLN));
    if (!followed.path)
        return;
    followed.counted_s = real_cpu_s();
    if (followed.counted_s < 0)
        section_refuse(section, "cannot read %s", followed.path);
}

static GArray *read_script(const Section *section)
{
    GArray *script = g_array_new(FALSE, FALSE, sizeof(Step));
    g_auto(GStrv) words = section_words(section, "script");
    for (char **word = words; *word; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, ":", 2);
        Step step;
        if (!pair[1] || !parse_number(pair[0], &step.duration_s) || step.duration_s == 0 ||
            !parse_number(pair[1], &step.power_w))
            section_refuse(section, "the step '%s' is not SECONDS:WATTS", *word);
        g_array_append_val(script, step);
    }
    return script;
}

void load_build(const Section *section)
{
    Load *load = g_new0(Load, 1);
    load->name = section->id;
    load->component = section_required(section, "component");
    load->power_w = section_number(section, "power_w", 0);
    load->active_w = section_number(section, "active_w", 0);
    load->clock = load->sensitivity = 1;
    load->script = read_script(section);
    const char *journal = section_text(section, "journal", NULL);
    load->journal = journal ? open(journal, O_RDONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (journal && load->journal < 0)
        section_refuse(section, "cannot open %s", journal);
    load->history = g_array_new(FALSE, FALSE, sizeof(Stretch));
    Stretch first = {0, 0, present_power_w(load)};
    g_array_append_val(load->history, first);
    g_ptr_array_add(world.loads, load);
}
