/* [cpufreq]: a policy for each CPU, after the kernel's admin-guide/pm/cpufreq. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "devices.h"
#include "world.h"

#define POLICIES "/sys/devices/system/cpu/cpufreq"
#define COOLING "/sys/class/thermal/cooling_device0"

/* A write is a request that a work queue applies later. Until then reads show the old limit. */
typedef struct {
    long khz, old_khz;
    double applies_s;
} Limit;

typedef struct {
    int cpu;
    long top_khz; /* this core's highest step */
    gboolean boosts, is_offline;
    Limit min, max;
    char *governor, *preference;
    long speed_khz; /* what the userspace governor was told, or 0 under another */
} Policy;

static struct {
    Policy *policies;
    long min_khz, max_khz, floor_khz, bios_khz;
    long boost_khz;    /* what the top step delivers while boost is on, or 0 */
    long all_core_khz; /* the most that is delivered, or 0 */
    long cooled_khz;   /* the limit that thermal throttling asks for, or 0 */
    long cpuinfo_khz;  /* the boost clock, where the kernel knows it, or 0 */
    gboolean boosts, has_own_boost;
    double delay_s;
    gboolean checks_order;
    GStrv governors, table;
} driver;

static Policy *policy_of(const Limit *limit)
{
    return &driver.policies[((char *)limit - (char *)driver.policies) / sizeof(Policy)];
}

/* With a table, an upper limit becomes the step below it and a lower limit the step above. */
static long resolved_khz(const Policy *policy, long khz, gboolean is_upper)
{
    khz = CLAMP(khz, driver.min_khz, MIN(driver.bios_khz, policy->top_khz));
    khz = driver.cooled_khz ? MIN(khz, driver.cooled_khz) : khz;
    long below_khz = 0, above_khz = 0;
    for (char **step = driver.table; step && *step; step++) {
        long step_khz = strtol(*step, NULL, 10);
        below_khz = step_khz <= khz ? MAX(below_khz, step_khz) : below_khz;
        above_khz = step_khz >= khz && (!above_khz || step_khz < above_khz) ? step_khz : above_khz;
    }
    return !driver.table ? khz : (is_upper && below_khz) || !above_khz ? below_khz : above_khz;
}

/* A lower limit above the upper one is kept, and shows as the upper one. */
static long shown_khz(const Limit *limit)
{
    const Policy *policy = policy_of(limit);
    const Limit *max = &policy->max;
    long khz = world.now_s < limit->applies_s ? limit->old_khz : limit->khz;
    long max_khz = world.now_s < max->applies_s ? max->old_khz : max->khz;
    return MIN(resolved_khz(policy, khz, limit == max), resolved_khz(policy, max_khz, TRUE));
}

static long running_khz(const Policy *policy, long limit_khz)
{
    return policy->speed_khz ? MIN(policy->speed_khz, limit_khz) : limit_khz;
}

static long delivered_khz(const Policy *policy, long limit_khz)
{
    long khz = running_khz(policy, limit_khz);
    khz = khz == policy->top_khz && policy->boosts ? driver.boost_khz : khz;
    return driver.all_core_khz ? MIN(khz, driver.all_core_khz) : khz;
}

static void set_clocks(void)
{
    for (int package = 0; package < cpus.packages; package++) {
        double sum = 0, n = 0;
        for (int cpu = 0; cpu < cpus_count(); cpu++) {
            const Policy *policy = &driver.policies[cpu];
            long khz = delivered_khz(policy, resolved_khz(policy, policy->max.khz, TRUE));
            sum += cpu_package(cpu) == package
                       ? (double)khz / (double)MAX(driver.max_khz, driver.boost_khz)
                       : 0;
            n += cpu_package(cpu) == package;
        }
        g_autofree char *name = g_strdup_printf("cpu%d", package);
        Load *load = load_named(name);
        if (load)
            load->clock = sum / n;
    }
    world_changed();
}

static int show_limit(void *limit, GString *out)
{
    g_string_printf(out, "%ld\n", shown_khz(limit));
    return 0;
}

static int store_limit(void *data, const char *text)
{
    Limit *limit = data;
    const Policy *policy = policy_of(limit);
    char *end = NULL;
    long khz = strtol(text, &end, 10);
    gboolean is_crossed = limit == &policy->min ? khz > policy->max.khz : khz < policy->min.khz;
    if (end == text || *end || (driver.checks_order && is_crossed))
        return EINVAL;
    *limit = (Limit){khz, shown_khz(limit), world.now_s + driver.delay_s};
    set_clocks();
    return 0;
}

static int show_current(void *data, GString *out)
{
    const Policy *policy = data;
    g_string_printf(out, "%ld\n", delivered_khz(policy, shown_khz(&policy->max)));
    return 0;
}

static int show_speed(void *data, GString *out)
{
    const Policy *policy = data;
    if (policy->speed_khz)
        g_string_printf(out, "%ld\n", running_khz(policy, shown_khz(&policy->max)));
    else
        g_string_assign(out, "<unsupported>\n");
    return 0;
}

static int store_speed(void *data, const char *text)
{
    Policy *policy = data;
    long khz = strtol(text, NULL, 10);
    if (!policy->speed_khz || khz <= 0)
        return EINVAL;
    policy->speed_khz = CLAMP(khz, driver.min_khz, driver.bios_khz);
    set_clocks();
    return 0;
}

static int show_text(void *text, GString *out)
{
    g_string_printf(out, "%s\n", *(char **)text);
    return 0;
}

static int store_governor(void *data, const char *text)
{
    Policy *policy = (Policy *)((char *)data - offsetof(Policy, governor));
    if (!g_strv_contains((const char *const *)driver.governors, text))
        return EINVAL;
    policy->governor = (char *)g_intern_string(text);
    if (strcmp(text, "performance") == 0)
        policy->preference = "performance";
    policy->speed_khz =
        strcmp(text, "userspace") == 0 ? running_khz(policy, shown_khz(&policy->max)) : 0;
    set_clocks();
    return 0;
}

static int store_preference(void *data, const char *text)
{
    Policy *policy = (Policy *)((char *)data - offsetof(Policy, preference));
    if (strcmp(policy->governor, "performance") == 0 && strcmp(text, "performance") != 0)
        return EBUSY;
    policy->preference = (char *)g_intern_string(text);
    return 0;
}

static int show_boost(void *boosts, GString *out)
{
    g_string_printf(out, "%d\n", *(gboolean *)boosts);
    return 0;
}

/* The common switch overwrites the policies' own, which can be written only while it is on. */
static int store_boost(void *boosts, const char *text)
{
    if (boosts != &driver.boosts && !driver.boosts)
        return EINVAL;
    *(gboolean *)boosts = *text == '1';
    for (int cpu = 0; boosts == &driver.boosts && cpu < cpus_count(); cpu++)
        driver.policies[cpu].boosts = driver.boosts;
    set_clocks();
    return 0;
}

static int show_cooling(void *state, GString *out)
{
    g_string_printf(out, "%ld\n", *(long *)state);
    return 0;
}

/* An ACPI processor's cooling device. Each state takes a fifth off the highest clock. */
static int store_cooling(void *data, const char *text)
{
    long state = *(long *)data = strtol(text, NULL, 10);
    driver.cooled_khz = state ? MAX(driver.max_khz, driver.cpuinfo_khz) * (5 - state) / 5 : 0;
    set_clocks();
    return 0;
}

static void reset_policy(Policy *policy)
{
    *policy = (Policy){.cpu = policy->cpu,
                       .top_khz = policy->top_khz,
                       .boosts = driver.boosts,
                       .min = {driver.floor_khz},
                       .max = {policy->top_khz},
                       .governor = driver.table ? "ondemand" : "powersave",
                       .preference = "balance_performance"};
}

static void on_load(void *policy)
{
    reset_policy(policy);
    set_clocks();
}

static void add_policy(Policy *policy, const char *table, const char *governors)
{
    g_autofree char *folder = g_strdup_printf(POLICIES "/policy%d", policy->cpu);
    tree_link(folder, "/sys/devices/system/cpu/cpu%d/cpufreq", policy->cpu);
    tree_find(folder)->on_load = on_load;
    tree_find(folder)->file.data = policy;
    tree_number(policy->cpu, "%s/related_cpus", folder);
    tree_number(policy->cpu, "%s/affected_cpus", folder);
    tree_number(driver.min_khz, "%s/cpuinfo_min_freq", folder);
    tree_number(MAX(policy->top_khz, driver.cpuinfo_khz), "%s/cpuinfo_max_freq", folder);
    if (driver.has_own_boost)
        *tree_file("%s/boost", folder) = (File){0644, show_boost, store_boost, &policy->boosts};
    tree_number(driver.bios_khz, "%s/bios_limit", folder);
    tree_text(table ? "acpi-cpufreq" : "intel_pstate", "%s/scaling_driver", folder);
    tree_text(table, "%s/scaling_available_frequencies", folder);
    tree_text(governors, "%s/scaling_available_governors", folder);
    *tree_file("%s/scaling_min_freq", folder) = (File){0644, show_limit, store_limit, &policy->min};
    *tree_file("%s/scaling_max_freq", folder) = (File){0644, show_limit, store_limit, &policy->max};
    *tree_file("%s/scaling_cur_freq", folder) = (File){0444, show_current, NULL, policy};
    *tree_file("%s/scaling_setspeed", folder) = (File){0644, show_speed, store_speed, policy};
    *tree_file("%s/scaling_governor", folder) =
        (File){0644, show_text, store_governor, &policy->governor};
    if (!table)
        *tree_file("%s/energy_performance_preference", folder) =
            (File){0644, show_text, store_preference, &policy->preference};
}

/* What was asked of the first policy, which the kernel shows nobody. */
static int show_request(void *limit, GString *out)
{
    g_string_printf(out, "%ld\n", ((Limit *)limit)->khz);
    return 0;
}

/* The policy of an offline CPU stays, with its settings, but its files are busy. */
static void set_online(int cpu, gboolean is_online)
{
    g_autofree char *folder = g_strdup_printf(POLICIES "/policy%d", cpu);
    GHashTableIter files;
    g_hash_table_iter_init(&files, tree_find(folder)->children);
    for (void *file; g_hash_table_iter_next(&files, NULL, &file);)
        ((Node *)file)->is_busy = !is_online;
    driver.policies[cpu].is_offline = !is_online;
    g_autoptr(GString) list = g_string_new(NULL);
    for (int other = 0; other < cpus_count(); other++) {
        if (!driver.policies[other].is_offline)
            g_string_append_printf(list, "%s%d", list->len ? "," : "", other);
    }
    tree_text(list->str, "/sys/devices/system/cpu/online");
}

void cpufreq_set_offline(double cpu)
{
    set_online((int)cpu, FALSE);
}

void cpufreq_set_online(double cpu)
{
    set_online((int)cpu, TRUE);
}

void cpufreq_build(const Section *section)
{
    driver.min_khz = lround(1e3 * section_number(section, "min_mhz", 1200));
    driver.max_khz = lround(1e3 * section_number(section, "max_mhz", cpus.mhz));
    driver.bios_khz =
        lround(1e3 * section_number(section, "bios_mhz", (double)driver.max_khz / 1e3));
    driver.delay_s = section_number(section, "delay_ms", 0) / 1e3;
    driver.checks_order = section_flag(section, "checks_order", FALSE);
    driver.floor_khz =
        lround(1e3 * section_number(section, "floor_mhz", (double)driver.min_khz / 1e3));
    const char *table = section_text(section, "table_khz", NULL);
    const char *governors = table
                                ? "conservative ondemand userspace powersave performance schedutil"
                                : "performance powersave";
    driver.table = table ? g_strsplit(table, " ", -1) : NULL;
    driver.governors = g_strsplit(governors, " ", -1);

    driver.boost_khz = lround(1e3 * section_number(section, "boost_mhz", 0));
    driver.cpuinfo_khz = section_flag(section, "cppc", TRUE) ? driver.boost_khz : 0;
    driver.all_core_khz = lround(1e3 * section_number(section, "all_core_mhz", 0));
    driver.has_own_boost = section_flag(section, "own_boost", FALSE);
    driver.boosts = driver.boost_khz > 0;
    if (driver.boosts)
        *tree_file(POLICIES "/boost") = (File){0644, show_boost, store_boost, &driver.boosts};
    tree_text("Processor", COOLING "/type");
    *tree_file(COOLING "/cur_state") = (File){0644, show_cooling, store_cooling, g_new0(long, 1)};
    g_auto(GStrv) tops = section_words(section, "tops_mhz");

    driver.policies = g_new(Policy, cpus_count());
    for (int cpu = 0; cpu < cpus_count(); cpu++) {
        driver.policies[cpu].cpu = cpu;
        driver.policies[cpu].top_khz =
            *tops ? 1000 * strtol(tops[cpu % g_strv_length(tops)], NULL, 10) : driver.max_khz;
        reset_policy(&driver.policies[cpu]);
        add_policy(&driver.policies[cpu], table, governors);
    }
    *tree_file("/emulator/requested_max_khz") =
        (File){0444, show_request, NULL, &driver.policies[0].max};
    set_clocks();
}
