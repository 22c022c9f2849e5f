#include "base/table/date.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

#define S_PER_DAY INT64_C(86400)
#define JULIAN_1970 719163 /* in GDate's days */
#define SPREADSHEET_1970 25569

/* A date's text, taken apart but not yet checked. */
typedef struct {
    int numbers[3];
    int lengths[3];
    int n_numbers;
    int named_month;
    gboolean has_dots;
    gboolean has_time;
    int hour;
    int64_t past_hour_ns;
} Parts;

static int read_digits(const char **text, int limit, int *value)
{
    int length = 0;
    for (*value = 0; length < limit && g_ascii_isdigit(**text); length++)
        *value = *value * 10 + *(*text)++ - '0';
    return length;
}

/* "14:05", "14:05:30.25", "14:05:30:250" or "140530". */
static gboolean read_time(const char **text, Parts *parts)
{
    int minute = 0;
    int second = 0;
    int fraction = 0;
    read_digits(text, 2, &parts->hour);
    *text += **text == ':';
    gboolean is_whole = read_digits(text, 2, &minute) == 2;
    if (**text == ':' || g_ascii_isdigit(**text)) {
        *text += **text == ':';
        is_whole &= read_digits(text, 2, &second) == 2;
        if (**text && strchr(".,:", **text) && g_ascii_isdigit((*text)[1])) {
            ++*text;
            for (int length = read_digits(text, 9, &fraction); length < 9; length++)
                fraction *= 10;
            *text += strspn(*text, "0123456789");
        }
    }
    parts->has_time = TRUE;
    parts->past_hour_ns = (minute * 60 + second) * NS_PER_S + fraction;
    return is_whole && minute < 60 && second <= 60 &&
           (parts->hour < 24 || (parts->hour == 24 && !parts->past_hour_ns));
}

/* "+01:00", "-0530" or "+1". */
static gboolean read_offset(const char **text, Date *date)
{
    int sign = *(*text)++ == '-' ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    int length = read_digits(text, 2, &hours);
    *text += **text == ':';
    read_digits(text, 2, &minutes);
    date->has_offset = TRUE;
    date->offset_s = sign * (hours * 3600 + minutes * 60);
    return length && hours <= 14 && minutes < 60;
}

/* The position, from 1, of the name that a word is or abbreviates. */
static int find_name(const char *word, size_t length, const char *const *names)
{
    for (int i = 0; names[i]; i++) {
        if (length >= MIN(strlen(names[i]), 3) && g_ascii_strncasecmp(word, names[i], length) == 0)
            return i + 1;
    }
    return 0;
}

static gboolean read_word(const char **text, Parts *parts, Date *date)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const fillers[] = {"t",      "at",       "st",      "nd",        "rd",
                                          "th",     "monday",   "tuesday", "wednesday", "thursday",
                                          "friday", "saturday", "sunday",  NULL};
    static const char *const halves[] = {"am", "pm", NULL};
    static const char *const universal[] = {"z", "utc", "gmt", NULL};

    const char *word = *text;
    while (g_ascii_isalpha(**text))
        ++*text;
    size_t length = *text - word;
    if (find_name(word, length, fillers))
        return TRUE;
    if (find_name(word, length, universal))
        return date->has_offset = TRUE;
    int half = find_name(word, length, halves);
    if (half && parts->has_time && parts->hour <= 12) {
        parts->hour = parts->hour % 12 + 12 * (half - 1);
        return TRUE;
    }
    return !parts->named_month && (parts->named_month = find_name(word, length, months));
}

static gboolean read_number(const char **text, Parts *parts)
{
    size_t length = strspn(*text, "0123456789");
    if ((*text)[length] == ':' || (parts->n_numbers == 3 && length >= 4))
        return !parts->has_time && read_time(text, parts);
    if (parts->n_numbers == 3)
        return FALSE;
    /* "20240131" holds all three. */
    gboolean is_compact = parts->n_numbers == 0 && length >= 8;
    do {
        int n = parts->n_numbers++;
        parts->lengths[n] = read_digits(text, is_compact && n ? 2 : 4, &parts->numbers[n]);
    } while (is_compact && parts->n_numbers < 3);
    return is_compact || length <= 4;
}

static gboolean take_apart(const char *text, Parts *parts, Date *date)
{
    for (gboolean is_valid = TRUE; is_valid;) {
        if (!*text)
            return parts->n_numbers + !!parts->named_month == 3;
        if (g_ascii_isdigit(*text)) {
            is_valid = read_number(&text, parts);
        } else if (g_ascii_isalpha(*text)) {
            is_valid = read_word(&text, parts, date);
        } else if (parts->has_time && (*text == '+' || *text == '-')) {
            is_valid = read_offset(&text, date);
        } else if (g_str_has_prefix(text, "\u202f")) {
            text += strlen("\u202f");
        } else {
            parts->has_dots |= *text == '.';
            is_valid = strchr(" -/.,_", *text++) != NULL;
        }
    }
    return FALSE;
}

gboolean date_parse(const char *text, DateOrder order, Date *date)
{
    Parts parts = {0};
    *date = (Date){0};
    if (!take_apart(text, &parts, date))
        return FALSE;

    const int *n = parts.numbers;
    int year_at = parts.lengths[0] == 4 ? 0 : parts.n_numbers - 1;
    int year = n[year_at] + (parts.lengths[year_at] != 2 ? 0 : n[year_at] < 70 ? 2000 : 1900);
    int month = parts.named_month ? parts.named_month : n[1];
    int day = n[year_at ? 0 : parts.n_numbers - 1];
    if (year_at && !parts.named_month) {
        date->order = n[1] > 12                     ? ORDER_MONTH_FIRST
                      : n[0] > 12 || parts.has_dots ? ORDER_DAY_FIRST
                                                    : ORDER_UNKNOWN;
        date->is_ambiguous = !date->order && n[0] != n[1];
        if ((date->order ? date->order : order) == ORDER_MONTH_FIRST) {
            month = n[0];
            day = n[1];
        }
    }
    if (year < 1900 || year > 2200 || day > 31 || !g_date_valid_dmy(day, month, year))
        return FALSE;

    GDate calendar = {0};
    g_date_set_dmy(&calendar, day, month, year);
    int64_t days = (int64_t)g_date_get_julian(&calendar) - JULIAN_1970;
    date->clock_ns = (days * S_PER_DAY + parts.hour * 3600) * NS_PER_S + parts.past_hour_ns;
    return TRUE;
}

gboolean date_from_number(double number, Date *date)
{
    /* This accepts spreadsheet dates from 1982 to 2064, and Unix times from 1973 to 2191. */
    if (number >= 30000 && number < 60000) {
        *date =
            (Date){.clock_ns = llround((number - SPREADSHEET_1970) * S_PER_DAY * 1000) * NS_PER_MS};
        return TRUE;
    }
    for (int64_t per_s = 1; per_s <= NS_PER_S; per_s *= 1000) {
        double seconds = number / (double)per_s;
        if (seconds >= 1e8 && seconds < 7e9) {
            *date = (Date){.clock_ns = llround(seconds * 1e6) * NS_PER_US, .has_offset = TRUE};
            return TRUE;
        }
    }
    return FALSE;
}

GTimeZone *date_zone_new(const char *name, GError **error)
{
    if (!name || g_ascii_strcasecmp(name, "local") == 0)
        return g_time_zone_new_local();
    if (g_ascii_strcasecmp(name, "UTC") == 0)
        return g_time_zone_new_utc();

    /* GLib takes a name that it does not know for UTC. */
    const char *folder = g_getenv("TZDIR");
    g_autofree char *path = g_build_filename(folder ? folder : "/usr/share/zoneinfo", name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        g_regex_match_simple("^[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?$", name, 0, 0))
        return g_time_zone_new(name);
    error_input(error, "no time zone '%s' (write it like Europe/Berlin, UTC or +05:30)", name);
    return NULL;
}

static int offset_at(GTimeZone *zone, int64_t unix_s)
{
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, unix_s));
}

int64_t date_series_next(DateSeries *series, const Date *date)
{
    if (date->has_offset)
        return series->previous_ns = date->clock_ns - date->offset_s * NS_PER_S;

    int64_t clock_s = date->clock_ns / NS_PER_S;
    int64_t day = clock_s / S_PER_DAY + JULIAN_1970;
    int *offsets_s = series->offsets_s;
    if (day != series->day) {
        series->day = day;
        offsets_s[0] = offset_at(series->zone, clock_s - 2 * S_PER_DAY);
        offsets_s[1] = offset_at(series->zone, clock_s + 2 * S_PER_DAY);
    }
    int64_t unix_ns = date->clock_ns - offsets_s[0] * NS_PER_S;
    if (offsets_s[0] != offsets_s[1] &&
        offset_at(series->zone, clock_s - offsets_s[1]) == offsets_s[1]) {
        gboolean repeats = offset_at(series->zone, clock_s - offsets_s[0]) == offsets_s[0];
        /* A repeated time means that the clocks went back only if the series has steps of an hour
         * or more. */
        gboolean went_back = unix_ns < series->previous_ns ||
                             (unix_ns == series->previous_ns && series->step_ns >= 3600 * NS_PER_S);
        if (!repeats || went_back)
            unix_ns = date->clock_ns - offsets_s[1] * NS_PER_S;
    }
    series->step_ns = series->previous_ns ? unix_ns - series->previous_ns : 0;
    return series->previous_ns = unix_ns;
}
