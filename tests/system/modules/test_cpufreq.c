/* A driver for the kernel's own cpufreq core, with a policy for each CPU.
 *
 * By default it picks its clock within a range, as intel_pstate does, and CPU 1 has a lower top
 * clock than CPU 0. With `table` it has steps and a boost switch, as acpi-cpufreq has on an EPYC.
 * It takes the name of the driver that it imitates, since joulery goes by that.
 */
#include <linux/cpufreq.h>
#include <linux/module.h>

#define N_CPUS 2
#define MIN_KHZ 1200000
#define BOOST_KHZ 3400000

static bool table;
module_param(table, bool, 0444);

static uint top_khz[N_CPUS] = {3000000, 2400000};
module_param_array(top_khz, uint, NULL, 0444);

static struct cpufreq_frequency_table steps[] = {
    {.frequency = 2250000},
    {.frequency = 2000000},
    {.frequency = 1500000},
    {.frequency = CPUFREQ_TABLE_END},
};

static uint current_khz[N_CPUS];

/* A limit beside the user's, such as the firmware's _PPC. It can be changed at any time. */
static uint firmware_khz = FREQ_QOS_MAX_DEFAULT_VALUE;
static struct freq_qos_request firmware_requests[N_CPUS];

static int set_firmware_khz(const char *text, const struct kernel_param *parameter)
{
    int error = param_set_uint(text, parameter);
    for (int cpu = 0; cpu < N_CPUS && !error; cpu++) {
        if (freq_qos_request_active(&firmware_requests[cpu]))
            freq_qos_update_request(&firmware_requests[cpu], firmware_khz);
    }
    return error;
}
module_param_call(firmware_khz, set_firmware_khz, param_get_uint, &firmware_khz, 0644);

static uint highest_khz(int cpu)
{
    return table ? steps[0].frequency : top_khz[cpu];
}

static int get_bios_limit(int cpu, uint *khz)
{
    *khz = min(firmware_khz, highest_khz(cpu));
    return 0;
}

static int add_policy(struct cpufreq_policy *policy)
{
    current_khz[policy->cpu] = policy->max = highest_khz(policy->cpu);
    policy->cpuinfo.min_freq = policy->min = MIN_KHZ;
    policy->cpuinfo.max_freq = table ? BOOST_KHZ : policy->max;
    policy->freq_table = table ? steps : NULL;
    policy->boost_enabled = cpufreq_boost_enabled();
    policy->policy = table ? CPUFREQ_POLICY_UNKNOWN : CPUFREQ_POLICY_POWERSAVE;
    int result = freq_qos_add_request(&policy->constraints, &firmware_requests[policy->cpu],
                                      FREQ_QOS_MAX, firmware_khz);
    return min(result, 0);
}

static void remove_policy(struct cpufreq_policy *policy)
{
    freq_qos_remove_request(&firmware_requests[policy->cpu]);
}

static int verify_range(struct cpufreq_policy_data *policy)
{
    cpufreq_verify_within_cpu_limits(policy);
    return 0;
}

static int set_range(struct cpufreq_policy *policy)
{
    current_khz[policy->cpu] = policy->max;
    return 0;
}

static int set_step(struct cpufreq_policy *policy, uint index)
{
    current_khz[policy->cpu] = steps[index].frequency;
    return 0;
}

/* acpi-cpufreq only flips a bit of the processor's, and changes no limit. */
static int set_boost(struct cpufreq_policy *policy, int is_on)
{
    return 0;
}

static uint get_khz(uint cpu)
{
    return current_khz[cpu];
}

static struct cpufreq_driver driver = {
    .flags = CPUFREQ_CONST_LOOPS,
    .init = add_policy,
    .exit = remove_policy,
    .get = get_khz,
    .bios_limit = get_bios_limit,
};

static int __init test_cpufreq_init(void)
{
    strscpy(driver.name, table ? "acpi-cpufreq" : "intel_pstate");
    if (table) {
        driver.verify = cpufreq_generic_frequency_table_verify;
        driver.target_index = set_step;
        driver.attr = cpufreq_generic_attr;
        driver.set_boost = set_boost;
        driver.boost_enabled = true;
    } else {
        driver.verify = verify_range;
        driver.setpolicy = set_range;
    }
    return cpufreq_register_driver(&driver);
}

static void __exit test_cpufreq_exit(void)
{
    cpufreq_unregister_driver(&driver);
}

module_init(test_cpufreq_init);
module_exit(test_cpufreq_exit);
MODULE_DESCRIPTION("A cpufreq driver for joulery's tests");
MODULE_LICENSE("Dual MIT/GPL");
