/* Numbers as people and spreadsheets write them: "1234.5", "1.234,5", "1 234,5 kW", "-1e-3". */
#pragma once

#include <glib.h>

typedef struct {
    double value;
    const char *unit;      /* the text after it, or "" */
    char mark;             /* the decimal mark, '.' or ',', if the text shows which; else 0 */
    gboolean is_ambiguous; /* like "1,234", whose value depends on the decimal mark */
} Number;

/* `mark` is the decimal mark by which an ambiguous number is read. */
gboolean number_parse(const char *text, char mark, Number *number);

/* Whether text stands for no value: "", "-", "NA", "n/a", "NaN", "null" and the like. */
gboolean number_is_missing(const char *text);
