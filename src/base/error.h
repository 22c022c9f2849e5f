/* Failures, as GError.
 *
 * A message names the thing, the cause and the next step, in lower case and without a full stop:
 *
 *     return error_input(error, "no run '%s' in %s (see 'joulery list')", name, store);
 */
#pragma once

#include <glib.h>

#define JOULERY_ERROR (joulery_error_quark())
GQuark joulery_error_quark(void);

/* Each code is also the exit status that it leads to. */
typedef enum {
    JOULERY_ERROR_FAILED = 1,
    JOULERY_ERROR_INPUT = 2, /* bad usage or bad input */
} JouleryError;

/* These set *error and return FALSE. error_system appends ": " and the text of errno. */
gboolean error_failed(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean error_input(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean error_system(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
