/* Summaries as people read them in a terminal. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "runs/store/summary.h"

/* One run, or the mean of several. */
void summary_print(const json_t *summary, gboolean is_brief, FILE *stream);

/* The line that ends a scheduler's job's output. If `n_nodes` is 0, the figures are those of the
 * summary's first node alone. */
void summary_print_job_line(const json_t *summary, const RunFigures *figures, FILE *stream);

/* Adds a line to a list of runs, which is NULL at first, and returns the list. */
TextGrid *summary_add_to_list(TextGrid *grid, const json_t *summary);

/* Each flag, as a warning. */
void summary_print_flags(const json_t *flags, FILE *stream);

/* A bar for each power, on a scale from zero to `top_w` or to the highest of them. */
char *summary_sparkline(const double *power_w, int n, double top_w);
