/* Each device turns a section of the description into files. main.c has a row for each. */
#pragma once

#include "description.h"
#include "sensor.h"
#include "tree.h"

/* CPUs are numbered as on x86: the first thread of every core, then the second. */
typedef struct {
    const char *model;
    int packages, dies, cores, threads; /* each per the one before */
    int mhz;
    gboolean is_arm, is_virtual;
} Cpus;

extern Cpus cpus;

int cpus_count(void);
int cpu_die(int cpu); /* counted across packages */
int cpu_package(int cpu);
int cpu_core(int cpu); /* within its package */

void cpus_build(const Section *section);
void cpufreq_build(const Section *section);
void cpufreq_set_offline(double cpu);
void cpufreq_set_online(double cpu);
void uncore_build(const Section *section);
void rapl_limit_build(const Section *section);
void hwmon_cap_build(const Section *section);
void nvidia_limit_build(const Section *section);
void proc_build(const Section *section);
void rapl_build(const Section *section);
void perf_build(const Section *section);
void hwmon_build(const Section *section);
void nvidia_build(const Section *section);
void disk_build(const Section *section);
void gpu_build(const Section *section);
void cray_build(const Section *section);
void hsmp_build(const Section *section);
void micras_build(const Section *section);
void battery_build(const Section *section);
void tap_build(const Section *section);
void file_build(const Section *section);
