#include "collect/wattsup.h"

#include <string.h>

#define HEAD_FIELDS 3

gboolean wattsup_parse(const char *record, double *power_w)
{
    const char *start = strrchr(record, '#');
    g_auto(GStrv) fields = g_strsplit(start ? start : "", ",", -1);
    guint n_fields = g_strv_length(fields);
    guint64 count = 0, tenths = 0;
    if (n_fields <= HEAD_FIELDS || strcmp(fields[0], "#d") != 0 ||
        !g_ascii_string_to_unsigned(g_strstrip(fields[2]), 10, 1, 64, &count, NULL) ||
        n_fields != HEAD_FIELDS + count ||
        !g_ascii_string_to_unsigned(g_strstrip(fields[3]), 10, 0, 50000, &tenths, NULL))
        return FALSE;
    *power_w = (double)tenths / 10;
    return TRUE;
}
