/* What simulations gave, as JSON, CSV and a page. */
#pragma once

#include "plan/sim/scenarios.h"

#define RESULTS_MOST_CHARTED 12 /* cases on a page */

/* An object for each case. Its "name" has the settings in which the cases differ. */
json_t *results_to_json(const GArray *cases, const JobLog *log);

/* Says which jobs could never run, and why. NULL if there are none. */
char *results_name_impossible(const Case *one, const JobLog *log);

/* The rest need the cases' histories. With several cases, the CSV gains a column for the name. */
gboolean results_write_csv(const GArray *cases, const json_t *results, const JobLog *log,
                           const char *path, GError **error);

json_t *results_page(const GArray *cases, json_t *results, const JobLog *log, const char *title);
