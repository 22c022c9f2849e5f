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

/* Parses a finite, non-negative quantity. `what` names it in the error, such as "--rate". */
gboolean quantity_parse(const char *what, const char *text, Unit unit, double *value,
                        GError **error);

typedef struct {
    char text[32];
} QuantityText;

/* Three significant digits in a fitting unit. The text lasts until the end of the statement:
 *
 *     printf("%s\n", quantity_format(2861, UNIT_J).text);    prints "2.86 kJ"
 */
QuantityText quantity_format(double value, Unit unit);
