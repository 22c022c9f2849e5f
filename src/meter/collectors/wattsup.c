#include "meter/collectors/wattsup.h"

#include <math.h>
#include <string.h>

enum {
    FIELD_COUNT = 2,
    FIELD_POWER,
};

static const char *field_of(const char *record, int number)
{
    const char *field = record[0] && record[1] && record[2] ? record : NULL;
    for (int i = 0; i < number && field; i++)
        field = strchr(field + 1, record[2]);
    return field ? field + 1 : NULL;
}

double wattsup_power_w(const char *record)
{
    const char *field = field_of(record, FIELD_POWER);
    char *end = NULL;
    double tenths = field ? (double)g_ascii_strtoll(field, &end, 10) : 0;
    return field && end > field && (*end == record[2] || *end == ';') ? tenths / 10 : NAN;
}

gboolean wattsup_is_whole(const char *record)
{
    const char *field = g_str_has_prefix(record, "#d") ? field_of(record, FIELD_COUNT) : NULL;
    int count = field ? (int)(g_ascii_strtoull(field, NULL, 10) & 0xff) : 0;
    return count > 0 && field_of(record, FIELD_COUNT + count) &&
           !field_of(record, FIELD_COUNT + count + 1);
}
