/* What the shipped collectors share: their settings, their commands and their loop.
 *
 *     if (!kit_begin(entries, argc, argv, &error) || !open_the_device(&error))
 *         return kit_fail(error);
 *     puts("channel wall node W");
 *     return kit_serve(&(Instrument){.lines = &lines, .on_line = on_line});
 */
#pragma once

#include "base/error.h"
#include "meter/collectors/line_stream.h"

/* The rates at which a device may be polled. */
#define KIT_SLOWEST_HZ 0.001
#define KIT_FASTEST_HZ 100

#define KIT_SETTING(name, text)                                                                    \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, text                                                    \
    }

/* A device either sends lines (`on_line`) or is polled (`poll`). The other functions may be
 * NULL. */
typedef struct {
    gpointer data;

    LineStream *lines;
    const char *line_ends;
    void (*on_line)(gpointer data, char *line);

    gboolean (*poll)(gpointer data, GError **error);
    double period_s;

    /* Commands. For a device that is polled, the kit itself starts, stops and sets the rate. */
    gboolean (*run)(gpointer data, gboolean is_on, GError **error);
    gboolean (*set_rate)(gpointer data, double rate_hz, GError **error);
    gboolean (*set_channels)(gpointer data, const char *list, GError **error);
} Instrument;

/* Prints the protocol's greeting, and parses the settings, which come as --KEY=VALUE. */
gboolean kit_begin(const GOptionEntry *entries, int argc, char **argv, GError **error);

/* These fail if a setting is missing, or is not a rate that the device supports. */
gboolean kit_require(const char *key, const char *text, GError **error);
gboolean kit_parse_rate(const char *text, double least_hz, double most_hz, double *rate_hz,
                        GError **error);

/* Declares the one channel of a meter. `part` and `window` are settings, and may be NULL. */
gboolean kit_declare_meter(const char *part, double period_s, const char *window, GError **error);

/* Prints that channel's reading, as of now. */
void kit_print_power(double power_w);

/* Switches to the user nobody. Call it after opening whatever needs root. */
gboolean kit_drop_root(GError **error);

/* Reports an error, and returns the exit status. */
int kit_fail(const GError *error);

/* Says that it is ready, and serves until the input or the device ends. */
int kit_serve(Instrument *device);
