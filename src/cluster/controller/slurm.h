/* Slurm, through its commands, whose output is the same from release to release. Each of these is
 * Work for a worker, and takes no context. */
#pragma once

#include "base/json.h"

/* Runs an array of words, and gives what it printed. */
json_t *slurm_command(gpointer unused, json_t *words, GError **error);

/* {"jobs", "nodes"}: rows of squeue and sinfo, as objects of strings under Slurm's names for the
 * fields, with times as Unix times. With "ids" in the question, only those jobs, and no nodes. */
json_t *slurm_poll(gpointer unused, json_t *question, GError **error);

/* {"jobs"}: the same rows, as far as sacct has them, for the "ids" of jobs that Slurm has
 * forgotten. */
json_t *slurm_recall(gpointer unused, json_t *question, GError **error);

/* Sets the "energy_j" in the admin comment that the accounting has for the job in "ids". */
json_t *slurm_note_energy(gpointer unused, json_t *note, GError **error);

/* `scontrol show config`, as an object of strings. */
json_t *slurm_config(gpointer unused, json_t *nothing, GError **error);

/* A row's field: empty where it is absent, and 0 where it is no number. */
const char *slurm_text(const json_t *row, const char *field);
double slurm_number(const json_t *row, const char *field);

/* An admin comment with the value of its word KEY=VALUE replaced or added. Other words are kept. */
char *slurm_comment_set(const char *comment, const char *key, const char *value);
char *slurm_comment_get(const char *comment, const char *key);
