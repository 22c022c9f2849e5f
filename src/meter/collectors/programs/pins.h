/* The table that says what each pin of a shunt card is wired to. */
#pragma once

#include <glib.h>

#define CARD_PINS 32

typedef struct {
    const char *name; /* NULL for a pin that is not wired */
    const char *part;
    double rail_v;
    double amperes_per_volt; /* at the converter: 1 / (shunt * gain) */
} Pin;

gboolean pins_load(const char *path, Pin pins[CARD_PINS], GError **error);
