/* Uncore limits in memory, behind the kernel's own intel_uncore_frequency_common, which makes the
 * files. The kernel's MSR and TPMI drivers need hardware, so their rounding is repeated here. */
#include <linux/module.h>

static bool tpmi;
module_param(tpmi, bool, 0444);
MODULE_PARM_DESC(tpmi, "Show one package with two clusters, instead of two packages");

#define N_DOMAINS 2
#define STEP_KHZ 100000
#define MAX_STEPS 127
#define NO_DOMAIN -1

enum {
    MIN_KHZ,
    MAX_KHZ,
    N_LIMITS
};

/* The driver's header is not among those that Debian ships. This is Linux 6.12's layout, of which a
 * caller fills in only the ids. */
struct uncore_data {
    u64 before_ids[3];
    int package_id, die_id, domain_id, cluster_id;
    u64 after_ids[256];
};

int uncore_freq_common_init(int (*read)(struct uncore_data *, uint *, int),
                            int (*write)(struct uncore_data *, uint, int));
void uncore_freq_common_exit(void);
int uncore_freq_add_entry(struct uncore_data *data, int cpu);
void uncore_freq_remove_die_entry(struct uncore_data *data);

/* Under TPMI a last entry stands for the whole package, and writes to all of its clusters. */
static struct uncore_data entries[N_DOMAINS + 1];
static int n_entries;
static uint limits_khz[N_DOMAINS + 1][N_LIMITS] = {
    {1200000, 2400000}, {1200000, 2200000}, {1200000, 2400000}};

static int read_limit(struct uncore_data *entry, uint *khz, int limit)
{
    if (limit >= N_LIMITS)
        return -EOPNOTSUPP;
    *khz = limits_khz[entry - entries][limit];
    return 0;
}

static int write_limit(struct uncore_data *entry, uint khz, int limit)
{
    if (limit >= N_LIMITS || khz < STEP_KHZ || khz / STEP_KHZ > MAX_STEPS)
        return -EINVAL;
    for (int i = 0; i < n_entries; i++) {
        if (entry == &entries[i] || entry == &entries[N_DOMAINS])
            limits_khz[i][limit] = rounddown(khz, STEP_KHZ);
    }
    return 0;
}

static void test_uncore_exit(void)
{
    while (n_entries > 0)
        uncore_freq_remove_die_entry(&entries[--n_entries]);
    uncore_freq_common_exit();
}

static int __init test_uncore_init(void)
{
    int error = uncore_freq_common_init(read_limit, write_limit);
    if (error)
        return error;
    for (; n_entries < N_DOMAINS + tpmi; n_entries++) {
        struct uncore_data *entry = &entries[n_entries];
        entry->package_id = tpmi ? 0 : n_entries;
        entry->domain_id = tpmi && n_entries < N_DOMAINS ? n_entries : NO_DOMAIN;
        if ((error = uncore_freq_add_entry(entry, 0))) {
            test_uncore_exit();
            break;
        }
    }
    return error;
}

module_init(test_uncore_init);
module_exit(test_uncore_exit);
MODULE_IMPORT_NS(INTEL_UNCORE_FREQUENCY);
MODULE_DESCRIPTION("Uncore limits for joulery's tests");
MODULE_LICENSE("Dual MIT/GPL");
