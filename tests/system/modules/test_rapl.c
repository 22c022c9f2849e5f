/* RAPL registers in memory, behind the kernel's own intel_rapl_common. Each package and its memory
 * draw a constant power, or the lowest of their enabled limits. */
#include <linux/cpu.h>
#include <linux/intel_rapl.h>
#include <linux/module.h>

static uint package_w = 80, dram_w = 10;
module_param(package_w, uint, 0444);
module_param(dram_w, uint, 0444);

static uint wrap_in_s;
module_param(wrap_in_s, uint, 0444);
MODULE_PARM_DESC(wrap_in_s, "When the counters first wrap, after loading");

static bool has_limits = true;
module_param(has_limits, bool, 0444);
MODULE_PARM_DESC(has_limits, "Whether the firmware has set the packages' limits");

static bool locks_package, locks_dram;
module_param(locks_package, bool, 0444);
module_param(locks_dram, bool, 0444);

static bool tpmi;
module_param(tpmi, bool, 0444);
MODULE_PARM_DESC(tpmi, "Use TPMI's register layout and its perf PMU, instead of the MSRs'");

#define N_PACKAGES 2
#define PACKAGE_TDP_W 125
#define DRAM_TDP_W 30

/* The units of a Skylake Xeon: 2^-3 W, 2^-14 J and 2^-10 s. Its memory counts in 15.3 uJ whatever
 * the unit register says, which the kernel knows from the processor's model. */
#define STEPS_PER_W 8
#define ENERGY_UNIT_PJ 61035156
#define DRAM_ENERGY_UNIT_PJ 15300000
#define ONE_SECOND 10

/* Where a layout keeps each field. */
static const struct layout {
    u64 units, limit, enable;
    int window_shift, max_power_shift;
} MSR = {.units = 3 | 14 << 8 | 10 << 16,
         .limit = GENMASK(14, 0),
         .enable = BIT(15),
         .window_shift = 17,
         .max_power_shift = 32},
  TPMI = {.units = 3 | 14 << 6 | 10 << 12,
          .limit = GENMASK(17, 0),
          .enable = BIT_ULL(62),
          .window_shift = 18,
          .max_power_shift = 36},
  *layout;

static struct domain {
    u64 registers[RAPL_DOMAIN_REG_MAX];
    u64 demand_w, unit_pj;
    u64 count, rest_pj, counted_ns;
} domains[N_PACKAGES][RAPL_DOMAIN_MAX];

static DEFINE_RAW_SPINLOCK(lock);
static struct rapl_if_priv interface;
static struct rapl_package *packages[N_PACKAGES];

/* The kernel takes address 0 for a register that does not exist. */
static u64 address_of(int type, int index)
{
    return 1 + type * RAPL_DOMAIN_REG_MAX + index;
}

static void count_energy(struct domain *domain)
{
    u64 limit = domain->registers[RAPL_DOMAIN_REG_LIMIT], now_ns = ktime_get_ns();
    u64 burst = tpmi ? domain->registers[RAPL_DOMAIN_REG_PL2] : limit >> 32;
    u64 steps = domain->demand_w * STEPS_PER_W;
    if (burst & layout->enable)
        steps = min(steps, burst & layout->limit);
    if (limit & layout->enable)
        steps = min(steps, limit & layout->limit);
    domain->rest_pj += (now_ns - domain->counted_ns) * steps * 1000 / STEPS_PER_W;
    domain->counted_ns = now_ns;
    domain->count += domain->rest_pj / domain->unit_pj;
    domain->rest_pj %= domain->unit_pj;
    domain->registers[RAPL_DOMAIN_REG_STATUS] = (u32)domain->count;
}

/* Call it with the lock held. The guest's CPU N is its package N, so `id` may be either. */
static u64 *register_at(int id, union rapl_reg address)
{
    if (!address.val)
        return NULL;
    struct domain *domain = &domains[id][(address.val - 1) / RAPL_DOMAIN_REG_MAX];
    count_energy(domain);
    return &domain->registers[(address.val - 1) % RAPL_DOMAIN_REG_MAX];
}

static int read_register(int id, struct reg_action *action)
{
    guard(raw_spinlock_irqsave)(&lock);
    const u64 *value = register_at(id, action->reg);
    if (value)
        action->value = *value & action->mask;
    return value ? 0 : -EINVAL;
}

static int write_register(int id, struct reg_action *action)
{
    guard(raw_spinlock_irqsave)(&lock);
    u64 *value = register_at(id, action->reg);
    if (value)
        *value = (*value & ~action->mask) | action->value;
    return value ? 0 : -EINVAL;
}

/* As firmware leaves them: a package is limited to its rating, and a fifth more in bursts. A limit
 * that was never set, such as the memory's, is 0 W and switched off. */
static struct domain new_domain(bool is_package)
{
    u64 rating = (is_package ? PACKAGE_TDP_W : DRAM_TDP_W) * STEPS_PER_W;
    bool is_set = is_package ? has_limits : locks_dram;
    u64 limit = is_set ? rating | layout->enable | ONE_SECOND << layout->window_shift : 0;
    u64 burst = is_set && is_package ? rating * 6 / 5 | layout->enable : 0;
    if (is_package ? locks_package : locks_dram)
        limit |= tpmi || is_package ? BIT_ULL(63) : BIT(31);
    struct domain domain = {
        .registers = {[RAPL_DOMAIN_REG_LIMIT] = tpmi ? limit : limit | burst << 32,
                      [RAPL_DOMAIN_REG_PL2] = burst,
                      [RAPL_DOMAIN_REG_INFO] = rating | 2 * rating << layout->max_power_shift,
                      [RAPL_DOMAIN_REG_UNIT] = layout->units},
        .demand_w = is_package ? package_w : dram_w,
        .unit_pj = tpmi || is_package ? ENERGY_UNIT_PJ : DRAM_ENERGY_UNIT_PJ,
        .counted_ns = ktime_get_ns(),
    };
    /* The kernel leaves out a domain whose counter is 0. */
    domain.count = 1 - domain.demand_w * wrap_in_s * PSEC_PER_SEC / domain.unit_pj;
    return domain;
}

static void add_domain(int type)
{
    for (int index = 0; index < RAPL_DOMAIN_REG_MAX; index++)
        interface.regs[type][index].val = address_of(type, index);
    for (int id = 0; id < N_PACKAGES; id++)
        domains[id][type] = new_domain(type == RAPL_DOMAIN_PACKAGE);
}

static void test_rapl_exit(void)
{
    /* The PMU goes with the last package that has it. */
    for (int id = 0; id < N_PACKAGES && !IS_ERR_OR_NULL(packages[id]); id++) {
        rapl_package_remove_pmu(packages[id]);
        rapl_remove_package(packages[id]);
    }
    powercap_unregister_control_type(interface.control_type);
}

static int __init test_rapl_init(void)
{
    layout = tpmi ? &TPMI : &MSR;
    interface = (struct rapl_if_priv){
        .type = tpmi ? RAPL_IF_TPMI : RAPL_IF_MSR,
        .control_type = powercap_register_control_type(NULL, "intel-rapl", NULL),
        .limits = {[RAPL_DOMAIN_PACKAGE] = BIT(POWER_LIMIT2)},
        .read_raw = read_register,
        .write_raw = write_register,
    };
    if (IS_ERR(interface.control_type))
        return PTR_ERR(interface.control_type);
    add_domain(RAPL_DOMAIN_PACKAGE);
    add_domain(RAPL_DOMAIN_DRAM);

    int error = 0;
    for (int id = 0; id < N_PACKAGES && !error; id++) {
        packages[id] = rapl_add_package(id, &interface, !tpmi);
        error = PTR_ERR_OR_ZERO(packages[id]);
        if (!error && tpmi)
            error = rapl_package_add_pmu(packages[id]);
    }
    if (error)
        test_rapl_exit();
    return error;
}

module_init(test_rapl_init);
module_exit(test_rapl_exit);
MODULE_DESCRIPTION("RAPL registers for joulery's tests");
MODULE_LICENSE("Dual MIT/GPL");
