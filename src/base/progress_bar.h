/* A progress bar on standard error, shown only on a terminal. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const char *noun; /* what is being counted: "runs" */
    int total;
    gboolean shares_screen; /* other output is expected, so each update gets its own line */
    int64_t start_ns;
    gboolean is_shown;
} ProgressBar;

ProgressBar progress_bar_start(const char *noun, int total, gboolean shares_screen);

/* Shows how much is done, and the time left at the pace so far. */
void progress_bar_update(ProgressBar *progress, int done);

void progress_bar_finish(ProgressBar *progress);
