/* Quantities as people write them: "2.4GHz", "150 W", "10%", "5min". */
#pragma once

#include <glib.h>

/* The unit of a value in the program, and of a bare number in the user's text. */
typedef enum {
    UNIT_HZ,
    UNIT_MHZ,
    UNIT_W,
    UNIT_J,
    UNIT_S,
    UNIT_PERCENT,
    UNIT_BYTE,
} Unit;

/* How many of `unit` a symbol stands for: 1000 for "kW" in UNIT_W. 0 if it is not such a unit. */
double quantity_factor(const char *symbol, Unit unit);

/* Parses a finite, non-negative quantity. `what` names it in the error, such as "--rate". */
gboolean quantity_parse(const char *what, const char *text, Unit unit, double *value,
                        GError **error);

/* Seconds from Slurm's "[DAYS-][HOURS:]MINUTES:SECONDS", or from a bare number of `unit_s`. NAN
 * for any other text. */
double quantity_clock_duration_s(const char *text, double unit_s);

typedef struct {
    char text[32];
} QuantityText;

/* Three significant digits in a fitting unit. The text lasts until the end of the statement:
 *
 *     printf("%s\n", quantity_format(2861, UNIT_J).text);    prints "2.86 kJ"
 */
QuantityText quantity_format(double value, Unit unit);
