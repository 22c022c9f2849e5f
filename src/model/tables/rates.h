/* A tariff from the user's options: each rate is a number or a table of times and numbers. */
#pragma once

#include "base/table/table.h"
#include "model/tariff.h"

typedef struct {
    char *price, *price_unit, *carbon, *pue; /* the user's text, or NULL */
    TableOptions table;
} TariffOptions;

/* clang-format off */
#define TARIFF_OPTIONS(options) \
    {"price", 0, 0, G_OPTION_ARG_FILENAME, &(options)->price, \
     "The price of energy, like 0.30EUR/kWh, or a table of times and prices", "PRICE|FILE"}, \
    {"price-unit", 0, 0, G_OPTION_ARG_FILENAME, &(options)->price_unit, \
     "The unit of a table of prices that names none, like EUR/MWh", "UNIT"}, \
    {"carbon", 0, 0, G_OPTION_ARG_FILENAME, &(options)->carbon, \
     "The carbon intensity, like 350g/kWh, or a table of times and intensities", "RATE|FILE"}, \
    {"pue", 0, 0, G_OPTION_ARG_FILENAME, &(options)->pue, \
     "The facility's energy over that of its machines, like 1.3", "PUE"}, \
    TABLE_OPTIONS_TIME(&(options)->table), TABLE_OPTION_DECIMAL(&(options)->table)
/* clang-format on */

/* With no option given, the tariff is empty. */
Tariff *tariff_read(const TariffOptions *options, GError **error);
