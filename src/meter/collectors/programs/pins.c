#include "meter/collectors/programs/pins.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/table/table.h"
#include "meter/channel.h"

enum {
    PIN,
    RAIL,
    SHUNT,
    GAIN,
    PART,
    N_COLUMNS,
};

static const char *const NAMES[] = {
    "pin", "rail_v|rail", "shunt_ohm|shunt_ohms|shunt_mohm|shunt", "gain", "part|component", NULL};

/* A milliohm taken for an ohm is a thousandfold error, so the unit is never guessed. */
static double ohms_per_unit(Table *table, int column)
{
    g_autofree char *text =
        g_strjoin(" ", table_text(table, column), table_heading(table, column), NULL);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (strstr(lower, "mohm") || strstr(lower, "milliohm") || strstr(lower, "mΩ"))
        return 1e-3;
    if (!strstr(lower, "ohm") && !strstr(lower, "Ω"))
        table_reject(table, column, "has no unit; name the column shunt_ohm or shunt_mohm");
    return 1;
}

static double positive(Table *table, int column)
{
    double value = fabs(table_number(table, column));
    if (!(value > 0))
        table_reject(table, column, "is not a positive number");
    return value;
}

static void read_pin(Table *table, const int *columns, Pin *pins)
{
    double number = table_number(table, columns[PIN]);
    g_autofree char *part = g_ascii_strdown(table_text(table, columns[PART]), -1);
    if (!(number >= 0 && number < CARD_PINS) || number != floor(number)) {
        table_reject(table, columns[PIN], "is not a pin from 0 to %d", CARD_PINS - 1);
        return;
    }
    Pin *pin = &pins[(int)number];
    if (pin->name)
        table_reject(table, columns[PIN], "is listed twice");
    if (!part_is_valid(part))
        table_reject(table, columns[PART], "is not a part, such as cpu, dram, gpu/0 or disk/sda");
    double shunt_ohm = positive(table, columns[SHUNT]) * ohms_per_unit(table, columns[SHUNT]);
    *pin = (Pin){.name = channel_text("pin%d", (int)number),
                 .part = g_intern_string(part),
                 .rail_v = positive(table, columns[RAIL]),
                 .amperes_per_volt = 1 / (shunt_ohm * positive(table, columns[GAIN]))};
}

gboolean pins_load(const char *path, Pin pins[CARD_PINS], GError **error)
{
    g_autoptr(Table) table = table_open(path, &(TableOptions){.columns = NAMES}, error);
    int columns[N_COLUMNS], n_pins = 0;
    for (int i = 0; i < N_COLUMNS; i++) {
        if (!table || !table_require(table, NAMES[i], &columns[i], error))
            return FALSE;
    }
    for (; table_next(table); n_pins++)
        read_pin(table, columns, pins);
    return table_finish(table, error) &&
           (n_pins > 0 || error_input(error, "%s lists no pin", path));
}
