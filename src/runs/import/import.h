/* Other tools' logs as a run. */
#pragma once

#include "runs/import/log.h"

/* Makes one run from the power logs among some files, and lays the job logs' phases over it, or
 * over the stored run in the folder `onto`. Returns the run's summary. With job logs alone there
 * is no run, and the document has only "phases" and "params", without energy. */
json_t *import_files(char *const *operands, const char *onto, const ImportOptions *options,
                     GError **error);
