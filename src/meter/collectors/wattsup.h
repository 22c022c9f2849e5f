/* A Watts Up? meter's data record: "#d,-,COUNT,TENTHS_OF_WATTS,...;" with COUNT values. A log that
 * was saved again may have another separator. Both functions take the text from the '#' on. */
#pragma once

#include <glib.h>

/* NAN if the record ends before its power does. */
double wattsup_power_w(const char *record);

/* Whether it is a data record with as many values as it announces. */
gboolean wattsup_is_whole(const char *record);
