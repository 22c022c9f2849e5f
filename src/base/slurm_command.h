/* Running Slurm's commands, such as squeue and scancel, so that their output is predictable. */
#pragma once

#include <glib.h>

/* The standard output of a command, which must have at least one argument. NULL if it fails.
 *
 * Variables that filter or reformat, such as SQUEUE_USERS and SCANCEL_PARTITION, are removed from
 * the command's environment. Times are printed as Unix times. sbatch gets the environment as it
 * is, since the job inherits it and a site may need SBATCH_ACCOUNT and the like.
 */
char *slurm_command_output(char *const *argv, GError **error);
