/* What a job uses of this node, and from that its share of each channel. */
#pragma once

#include "meter/sensors/sensors.h"
#include "meter/usage/descendants.h"

typedef struct JobUsage JobUsage;

/* `is_launch`: the job is the ranks of one launch, not all that a scheduler's job does. */
JobUsage *job_usage_new(Sensors *sensors, char *const *command, gboolean is_launch);
void job_usage_free(JobUsage *usage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobUsage, job_usage_free)

/* From now on a process's descendants are part of the job. `variables` are its recorded ones. */
void job_usage_add_root(JobUsage *usage, pid_t root, json_t *variables);

/* The same for a process that is itself part of the job. */
void job_usage_add_process(JobUsage *usage, pid_t pid, json_t *variables);

/* A root is about to end. `spent` is its own exact account, or NULL if it left none. */
void job_usage_end_root(JobUsage *usage, pid_t root, const ResourceUse *spent);

/* Counts the job's CPU time and traffic, which the sensors' models then know of. */
void job_usage_count(JobUsage *usage);

/* Keeps up with tasks whose account would be gone by the next count. It is quick. */
void job_usage_glance(JobUsage *usage, int64_t now_ns);

/* Its processes as of the last count, in a table that lasts as long as it does. */
GHashTable *job_usage_pids(const JobUsage *usage);

/* Sets the job's part of each channel, for the time since the last call. */
void job_usage_weigh(JobUsage *usage, Meter *meter, int64_t start_ns, int64_t now_ns,
                     double *weights);

/* Adds the job's CPU time, allocation and reach to its record. */
void job_usage_describe(const JobUsage *usage, json_t *record);

/* Flags what the share could not take into account. */
void job_usage_flag(const JobUsage *usage, json_t *flags);
