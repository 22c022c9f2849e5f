/* A Watts Up? meter's data record: "#d,-,COUNT,TENTHS_OF_WATTS,...;" with COUNT values. */
#pragma once

#include <glib.h>

/* FALSE for any other record, and for one that is cut short. */
gboolean wattsup_parse(const char *record, double *power_w);
