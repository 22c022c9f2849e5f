/* What a job uses of this node, and from that its share of each channel. */
#pragma once

#include "meter/sensors/sensors.h"
#include "meter/usage/descendants.h"

typedef struct JobUsage JobUsage;

/* `is_launch`: the job is the ranks of one launch, not all that a scheduler's job does. */
JobUsage *job_usage_new(Sensors *sensors, char *const *command, gboolean is_launch);
void job_usage_free(JobUsage *usage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobUsage, job_usage_free)

/* Adds a process's descendants to the job. `variables` is its recorded environment. */
void job_usage_add_root(JobUsage *usage, pid_t root, json_t *variables);

/* The same for a process that is itself part of the job. */
void job_usage_add_process(JobUsage *usage, pid_t pid, json_t *variables);

/* Call when a root is about to exit. `spent` is its exact final use, or NULL if that is unknown. */
void job_usage_end_root(JobUsage *usage, pid_t root, const ResourceUse *spent);

/* Counts the job's CPU time and I/O, and passes the CPU time to the sensors' models. */
void job_usage_count(JobUsage *usage);

/* Polls tasks and other runs that could end before the next count. It is cheap to call often. */
void job_usage_poll(JobUsage *usage, int64_t now_ns);

/* The job's CPU time at the last count. */
double job_usage_cpu_s(const JobUsage *usage);

/* The job's pids at the last count. The table belongs to `usage`. */
GHashTable *job_usage_pids(const JobUsage *usage);

/* Sets the job's part of each channel, for the time since the last call. */
void job_usage_weigh(JobUsage *usage, Meter *meter, int64_t start_ns, int64_t now_ns,
                     double *weights);

/* Adds the job's CPU time, allocation, cgroup and expected nodes to its record. */
void job_usage_describe(const JobUsage *usage, json_t *record);

/* Flags what the share could not take into account. */
void job_usage_flag(const JobUsage *usage, json_t *flags);
