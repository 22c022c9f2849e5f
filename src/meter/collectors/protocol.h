/* What a collector says, line by line. docs/collectors.md defines it.
 *
 *     joulery-collector 1
 *     channel wall node W period=1s window=1s
 *     ready
 *     1798908000.25 wall 212.4
 *
 * This does no I/O and reads no clock.
 */
#pragma once

#include "meter/channel.h"

#define PROTOCOL_GREETING "joulery-collector"
#define PROTOCOL_VERSION 1
#define PROTOCOL_MAX_CHANNELS 256

typedef enum {
    LINE_OTHER,
    LINE_READY,
    LINE_READINGS,
    LINE_ERROR,   /* the collector reports a problem, which may be temporary */
    LINE_OK,      /* answers to a command */
    LINE_REFUSED, /* likewise */
    LINE_INVALID, /* an invalid line, after which the collector is not trusted */
} LineKind;

typedef struct {
    guint channel;
    Reading reading;
} ChannelReading;

typedef struct {
    GArray *channels;
    GArray *taken;    /* the readings of the last line */
    const char *text; /* the last line's error or answer, or why it is invalid */

    /* Private. */
    gboolean is_greeted, is_ready, has_stamp;
    GHashTable *numbers;
    GArray *windows_ns;
    char *own_text;
    double stamp_s, offset_s;
} Protocol;

Protocol *protocol_new(void);
void protocol_free(Protocol *protocol);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Protocol, protocol_free)

/* Parses a line, and may modify it. `now_ns` and `unix_us` are its arrival time on our two
 * clocks. */
LineKind protocol_parse_line(Protocol *protocol, char *line, int64_t now_ns, int64_t unix_us);
