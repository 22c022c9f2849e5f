/* Queries and commands to Slurm. They use its command-line tools, whose output changes less between
 * releases than its library does. They block, so the controller runs them in a worker. */
#pragma once

#include "base/json.h"
#include "cluster/controller/slurm_rows.h"

/* Rows from squeue or sacct (see slurm_rows_parse), for a comma-separated list of job ids. For
 * squeue, NULL lists every job. */
GPtrArray *slurm_list_jobs(SlurmListing listing, const char *ids, GError **error);

/* Rows from sinfo. */
GPtrArray *slurm_list_nodes(GError **error);

/* The rest have the type Work (see worker.h), and use no context. */

/* Runs an array of arguments, and returns the command's output as a string. */
json_t *slurm_command(gpointer unused, json_t *arguments, GError **error);

/* From {"job_id", "energy_j"}, both strings: adds the energy to the AdminComment that slurmdbd has
 * for a job that has ended. */
json_t *slurm_note_energy(gpointer unused, json_t *note, GError **error);

/* `scontrol show config`, as an object of strings. */
json_t *slurm_config(gpointer unused, json_t *nothing, GError **error);
