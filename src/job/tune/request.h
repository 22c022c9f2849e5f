/* From the user's words, in options or in a file, to a brief. */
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

/* Takes from the file what the options left open. `entries` are those that filled the request, and
 * their names are the keys of [tune]. Sets `command` if it is empty. */
gboolean tune_request_read_file(TuneRequest *request, const GOptionEntry *entries, GStrv *command,
                                GError **error);

/* Makes all of the brief that needs no look at the machine or the program. It lasts as long as the
 * request, and has its command already. */
gboolean tune_request_parse(const TuneRequest *request, TuneSpec *spec, GError **error);
