#include "job/options.h"

#include "base/error.h"
#include "base/quantity.h"

#define MIN_RATE_HZ 0.001

gboolean job_parse_rate(const char *text, double *rate_hz, GError **error)
{
    if (!text)
        return TRUE;
    if (!quantity_parse("--rate", text, UNIT_HZ, rate_hz, error))
        return FALSE;
    return (*rate_hz >= MIN_RATE_HZ && *rate_hz <= JOB_MAX_RATE_HZ) ||
           error_input(error, "--rate: %s is not from %g to %d Hz", text, MIN_RATE_HZ,
                       JOB_MAX_RATE_HZ);
}
