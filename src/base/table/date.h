/* Dates and times as people and spreadsheets write them: "2024-01-31T14:05:00+01:00",
 * "31.01.2024 14:05", "1/31/24 2:05 PM", "Wed Jan 31 14:05:00 2024". */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    ORDER_UNKNOWN,
    ORDER_DAY_FIRST,
    ORDER_MONTH_FIRST,
} DateOrder;

typedef struct {
    int64_t clock_ns; /* since 1970-01-01 00:00, in the text's own time zone */
    gboolean has_offset;
    int offset_s;          /* of that zone from UTC */
    DateOrder order;       /* if the text shows it, as "31/01/2024" does */
    gboolean is_ambiguous; /* like "01/02/2024" */
} Date;

/* `order` is how an ambiguous date is read. Years run from 1900 to 2200. */
gboolean date_parse(const char *text, DateOrder order, Date *date);

/* Reads a number as a date. Its magnitude tells whether it is a spreadsheet's days since 1900, or
 * Unix time in seconds, milliseconds, microseconds or nanoseconds. */
gboolean date_from_number(double number, Date *date);

/* The zone with a name such as "Europe/Berlin", "UTC" or "+05:30". NULL and "local" are this
 * machine's. */
GTimeZone *date_zone_new(const char *name, GError **error);

/* Turns a series of dates into Unix times. Initialise it with zeros and a zone. */
typedef struct {
    GTimeZone *zone;
    int64_t previous_ns;
    int64_t step_ns;
    int64_t day;      /* the day that offsets_s is cached for */
    int offsets_s[2]; /* the zone's offsets before and after that day */
} DateSeries;

/* When clocks go back, an hour occurs twice. A time in that hour is read as its first occurrence,
 * until the series itself steps back. */
int64_t date_series_next(DateSeries *series, const Date *date);
