/* The state of a source whose channels are each one number in one file, held open. */
#pragma once

#include "meter/sensors/source.h"

/* Returns a descriptor if the process can spare it. Else closes it, and returns -1 with EMFILE. */
int held_if_spare(int fd);

/* Denies a channel for an errno. `remedy` is what to do if that is a lack of permission. */
void channel_deny(Channel *channel, int cause, const char *remedy);

typedef struct HeldFiles HeldFiles;

HeldFiles *held_files_new(void);

/* Declares a channel whose file holds a count, or microwatts averaged over `window_ns`. If the
 * file cannot be read the channel is denied, with the cause and the remedy. */
void held_files_add(HeldFiles *files, Discovery *discovery, Channel channel, const char *path,
                    int64_t window_ns);

/* The same for the power of an AMD GPU whose sysfs folder is `device`. Its driver refuses to be
 * read while the GPU sleeps, which gives 0 W. */
void held_files_add_gpu(HeldFiles *files, Discovery *discovery, Channel channel, const char *path,
                        const char *device);

/* The same for a power that is the product of two files, of millivolts and of milliamperes. */
void held_files_add_rail(HeldFiles *files, Discovery *discovery, Channel channel,
                         const char *voltage_path, const char *current_path);

/* For a Source's `read` and `close`. */
gboolean held_files_read(gpointer files, guint index, Reading *reading);
void held_files_close(gpointer state);
