/* From the user's options or file to the specification of a search. */
#pragma once

#include "job/tune/spec.h"

/* Each is NULL or FALSE where it was not given. */
typedef struct {
    char *file;
    GStrv env, params;
    char *controls[N_CONTROLS];
    char *rows, *columns, *decimal, *libomp;
    char *hooks[N_HOOKS];
    char *minimize, *max_slowdown, *runs, *repeat, *timeout, *seed;
    char *counters, *work_pattern;
    gboolean openmp, grid, random, hides_output;
} TuneRequest;

void tune_request_clear(TuneRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TuneRequest, tune_request_clear)

/* Fills in from the file whatever the options did not give. The keys of [tune] are the names in
 * `entries`. Sets `command` if it is empty. */
gboolean tune_request_read_file(TuneRequest *request, const GOptionEntry *entries, GStrv *command,
                                GError **error);

/* Fills in the parts of `spec` that do not depend on the machine or the program. `spec` must
 * have its command already, and lasts as long as the request. */
gboolean tune_request_parse(const TuneRequest *request, TuneSpec *spec, GError **error);
