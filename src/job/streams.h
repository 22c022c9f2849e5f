/* The standard streams of a command that is run again and again, and of its scripts.
 *
 * Every run must get the same input, or the later ones would win by having nothing to read. So a
 * file is rewound for each, and a pipe, which could feed only the first, feeds none.
 */
#pragma once

#include <glib.h>
#include <stdio.h>
#include <sys/types.h>

typedef enum {
    STREAMS_COMMAND,
    STREAMS_KEEP,   /* a command whose output is also kept */
    STREAMS_CHECK,  /* a script that reads that output */
    STREAMS_SCRIPT, /* one that reads nothing */
} StreamsUse;

typedef struct {
    int own[3], null;
    off_t input_start; /* negative if the input is no file */
    gboolean hides_output;
    FILE *kept;
    StreamsUse use;
} Streams;

Streams streams_open(gboolean hides_output);
void streams_close(Streams *streams);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Streams, streams_close)

/* Between these two, our own streams are those that a child should inherit. */
gboolean streams_enter(Streams *streams, StreamsUse use, GError **error);
void streams_leave(Streams *streams);

/* Fails if a pipe holds input, which no run would get. */
gboolean streams_check_input(GError **error);
