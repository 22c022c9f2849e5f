#include "base/quantity.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

typedef struct {
    const char *symbol;
    double factor;
    gboolean input_only;
} Multiple;

typedef struct {
    const char *example;
    Multiple multiples[10]; /* those that are printed, in rising order */
} UnitInfo;

static const UnitInfo UNITS[] = {
    [UNIT_HZ] = {"50Hz", {{"Hz", 1}, {"kHz", 1e3}}},
    [UNIT_MHZ] = {"2.4GHz", {{"MHz", 1}, {"GHz", 1e3}, {"kHz", 1e-3, TRUE}, {"Hz", 1e-6, TRUE}}},
    [UNIT_W] = {"150W", {{"mW", 1e-3}, {"W", 1}, {"kW", 1e3}, {"MW", 1e6}}},
    [UNIT_J] = {"2kJ",
                {{"uJ", 1e-6},
                 {"mJ", 1e-3},
                 {"J", 1},
                 {"kJ", 1e3},
                 {"MJ", 1e6},
                 {"GJ", 1e9},
                 {"Wh", 3.6e3, TRUE},
                 {"kWh", 3.6e6, TRUE},
                 {"MWh", 3.6e9, TRUE}}},
    [UNIT_S] = {"5min",
                {{"ns", 1e-9},
                 {"us", 1e-6},
                 {"ms", 1e-3},
                 {"s", 1},
                 {"min", 60},
                 {"h", 3600},
                 {"d", 86400}}},
    [UNIT_PERCENT] = {"10%", {{"%", 1}}},
    [UNIT_BYTE] = {"500MB",
                   {{"B", 1},
                    {"kB", 1e3},
                    {"MB", 1e6},
                    {"GB", 1e9},
                    {"TB", 1e12},
                    {"KiB", 0x1p10, TRUE},
                    {"MiB", 0x1p20, TRUE},
                    {"GiB", 0x1p30, TRUE},
                    {"TiB", 0x1p40, TRUE}}},
};

/* Letter case is ignored, except where it tells two units apart, as with mW and MW. */
static const Multiple *find_multiple(const UnitInfo *unit, const char *symbol)
{
    const Multiple *similar = NULL;
    int n_similar = 0;
    for (const Multiple *multiple = unit->multiples; multiple->symbol; multiple++) {
        if (strcmp(symbol, multiple->symbol) == 0)
            return multiple;
        if (g_ascii_strcasecmp(symbol, multiple->symbol) == 0) {
            similar = multiple;
            n_similar++;
        }
    }
    return n_similar == 1 ? similar : NULL;
}

double quantity_factor(const char *symbol, Unit unit)
{
    const Multiple *multiple = find_multiple(&UNITS[unit], symbol);
    return multiple ? multiple->factor : 0;
}

gboolean quantity_parse(const char *what, const char *text, Unit unit, double *value,
                        GError **error)
{
    static const Multiple bare = {"", 1};
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    g_autofree char *symbol = g_strstrip(g_strdup(end));
    const Multiple *multiple = *symbol ? find_multiple(&UNITS[unit], symbol) : &bare;

    if (end == text || !multiple || !isfinite(number * multiple->factor) || number < 0)
        return error_input(error, "%s: cannot read '%s' (write it like %s)", what, text,
                           UNITS[unit].example);
    *value = number * multiple->factor;
    return TRUE;
}

QuantityText quantity_format(double value, Unit unit)
{
    /* Thresholds sit just below the round figure, so that 999.7 J is "1.00 kJ", not "1000 J". */
    const double almost = 0.9995;
    const Multiple *best = UNITS[unit].multiples;
    for (const Multiple *multiple = best; multiple->symbol && !multiple->input_only; multiple++) {
        if ((value == 0 ? 1 : fabs(value)) >= multiple->factor * almost)
            best = multiple;
    }

    double scaled = value / best->factor;
    if (fabs(scaled) < 1e-6)
        scaled = 0;
    double size = fabs(scaled);
    int decimals = size == 0 || size >= 100 * almost ? 0 : size >= 10 * almost ? 1 : 2;
    if (size > 0 && size < 0.1 && unit != UNIT_PERCENT)
        decimals = MIN(1 - (int)floor(log10(size)), 6);
    QuantityText result;
    g_snprintf(result.text, sizeof result.text, "%.*f%s%s", decimals, scaled,
               unit == UNIT_PERCENT ? "" : " ", best->symbol);
    return result;
}

double quantity_clock_duration_s(const char *text, double unit_s)
{
    char *end = NULL;
    double days = 0, time_s = g_ascii_strtod(text, &end);
    if (!*end)
        return time_s * unit_s;
    if (*end == '-') {
        days = time_s;
        time_s = g_ascii_strtod(end + 1, &end);
    }
    int n_parts = 1;
    for (; *end == ':' && g_ascii_isdigit(end[1]); n_parts++)
        time_s = 60 * time_s + g_ascii_strtod(end + 1, &end);
    if (*end || n_parts > 3)
        return NAN;
    return days * 86400 + (strchr(text, '-') ? time_s * pow(60, 3 - n_parts) : time_s);
}
