#include "model/node.h"

#include <math.h>

/* With one busy thread on each SMT core, a machine has this fraction of its peak throughput. */
#define THROUGHPUT_WITHOUT_SIBLINGS 0.78

/* Assumed margins of log power: for a guest's unknown host and neighbours, and for each part's
 * share of the whole. */
#define MARGIN_GUEST 0.5
#define MARGIN_CPU 0.25
#define MARGIN_DRAM 0.6
#define MARGIN_REST 0.45

static CpuMake make_of(const MachineFacts *facts, const CpuIdentity *cpu)
{
    return cpu->make ? cpu->make : cpu_make_named(facts->vendor);
}

static CpuMarket market_of(const MachineFacts *facts, const CpuIdentity *cpu)
{
    CpuMake make = make_of(facts, cpu);
    if (facts->is_laptop)
        return MARKET_LAPTOP;
    if (cpu->market)
        return cpu->market;
    if (facts->is_server || facts->is_guest || facts->sockets > 1 || facts->cpus > 32 ||
        cpu_generation(make, facts->family, facts->model))
        return MARKET_SERVER;
    return make == MAKE_OTHER && facts->cpus <= 8 ? MARKET_BOARD : MARKET_DESKTOP;
}

CpuMarket node_market(const MachineFacts *facts)
{
    CpuIdentity cpu = cpu_identify(facts->cpu_name);
    return market_of(facts, &cpu);
}

/* A guest sees which processor its host has, but not the host's size. A virtual CPU is taken to
 * be one hardware thread, of a server that is typical of that generation. */
static void assume_host(MachineSpec *spec, const CpuGeneration *generation, int guest_cpus)
{
    static const CpuGeneration recent = {.launch_year = 2021, .cores = 32, .tdp_w = 230};
    gboolean is_x86 = spec->cpu.make != MAKE_OTHER;
    double threads_per_core = is_x86 ? 2 : 1;
    if (spec->cpu.market == MARKET_SERVER) {
        generation = generation ? generation : &recent;
        spec->chips = is_x86 && spec->cpu.grade != 1 ? 2 : 1;
        int cores = spec->cpu.grade == 1 ? 4 : generation->cores;
        spec->cores = spec->chips * (spec->cpu.cores ? spec->cpu.cores : cores);
        spec->tdp_w = spec->cores == spec->chips * generation->cores ? generation->tdp_w : 0;
        if (!spec->cpu.launch_year)
            spec->cpu.launch_year = generation->launch_year;
    } else {
        spec->chips = 1;
        spec->cores = spec->cpu.cores ? spec->cpu.cores : 4;
    }
    spec->threads = MAX(spec->cores * threads_per_core, guest_cpus);
    spec->cores = spec->threads / threads_per_core;
    spec->ram_gb = (spec->cpu.market == MARKET_SERVER ? 4 : 2) * spec->threads;
}

/* The physical machine behind the facts. */
static MachineSpec host_spec(const MachineFacts *facts)
{
    MachineSpec spec = {
        .cpu = cpu_identify(facts->cpu_name),
        .chips = facts->sockets,
        .cores = facts->cores,
        .threads = MAX(MAX(facts->cpus, facts->host_cpus), 1),
        .mhz = facts->mhz,
        .tdp_w = facts->tdp_w,
        .ram_gb = facts->host_cpus > facts->cpus ? 0 : facts->ram_gb,
    };
    CpuMarket market = market_of(facts, &spec.cpu);
    if (market != spec.cpu.market)
        spec.cpu.tdp_w = 0;
    spec.cpu.market = market;
    spec.cpu.make = make_of(facts, &spec.cpu);

    const CpuGeneration *generation = cpu_generation(spec.cpu.make, facts->family, facts->model);
    if (generation && !spec.cpu.launch_year)
        spec.cpu.launch_year = generation->launch_year;
    if (facts->is_guest)
        assume_host(&spec, generation, (int)spec.threads);
    return spec;
}

static double interpolate(const double values[MODEL_LEVELS], double fraction)
{
    double position = fmin(fmax(fraction, 0), 1) * (MODEL_LEVELS - 1);
    int below = MIN((int)position, MODEL_LEVELS - 2);
    return values[below] + (position - below) * (values[below + 1] - values[below]);
}

/* Linux fills every core before it uses a second thread of any. */
static double throughput_at(double busy, const MachineSpec *host)
{
    double first = host->cores / host->threads;
    if (first <= 0 || first >= 1)
        return busy;
    double knee = MAX(THROUGHPUT_WITHOUT_SIBLINGS, first);
    return busy <= first ? knee * busy / first : knee + (1 - knee) * (busy - first) / (1 - first);
}

static void set_range(PowerCurve *curve, double margin)
{
    curve->high = exp(margin);
    curve->low = exp(-margin);
}

NodeModel node_model_for(const MachineFacts *facts)
{
    MachineSpec host = host_spec(facts);
    WallEstimate wall = wall_estimate(&host);
    double share = MAX(facts->cpus, 1) / host.threads;

    /* Of each watt above idle, the packages draw three quarters until they reach their TDP, and
     * memory a tenth. The rest goes to fans, regulators and the power supply. */
    double idle_w = wall.power_w[0];
    double cpu_idle_w = MIN(0.2 * wall.tdp_w, 0.45 * idle_w);
    double dram_idle_w = MIN(0.06 * wall.ram_gb, 0.2 * idle_w);

    NodeModel model = {.outside_data = wall.outside_data || facts->is_guest || share < 1};
    double margin = 0;
    for (int level = 0; level < MODEL_LEVELS; level++) {
        double load = throughput_at(level / (MODEL_LEVELS - 1.0), &host);
        double wall_w = interpolate(wall.power_w, load);
        double cpu_w = MIN(cpu_idle_w + 0.75 * (wall_w - idle_w), wall.tdp_w);
        double dram_w = dram_idle_w + MIN(0.1 * (wall_w - idle_w), 0.3 * wall.ram_gb);
        model.wall.power_w[level] = share * wall_w;
        model.cpu.power_w[level] = share * cpu_w;
        model.dram.power_w[level] = share * dram_w;
        model.rest.power_w[level] = share * (wall_w - cpu_w - dram_w);
        margin += log(wall.spread[level]) / MODEL_LEVELS;
    }
    if (facts->is_guest || share < 1)
        margin = hypot(margin, MARGIN_GUEST);
    set_range(&model.wall, margin);
    set_range(&model.cpu, hypot(margin, MARGIN_CPU));
    set_range(&model.dram, hypot(margin, MARGIN_DRAM));
    set_range(&model.rest, hypot(margin, MARGIN_REST));
    return model;
}

double power_curve_at(const PowerCurve *curve, double busy)
{
    return interpolate(curve->power_w, busy);
}
