/* The state of a source whose channels are each one number in one file, held open. */
#pragma once

#include "meter/sensors/source.h"

typedef struct HeldFiles HeldFiles;

HeldFiles *held_files_new(void);

/* Declares a channel whose file holds a count, or microwatts averaged over `window_ns`. If the
 * file cannot be read the channel is denied, with the cause and the remedy. */
void held_files_add(HeldFiles *files, Discovery *discovery, Channel channel, const char *path,
                    int64_t window_ns);

/* For a Source's `read` and `close`. */
gboolean held_files_read(gpointer files, guint index, Reading *reading);
void held_files_close(gpointer state);
