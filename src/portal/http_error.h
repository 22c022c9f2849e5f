/* Errors that carry the HTTP status to reply with. */
#pragma once

#include "base/error.h"
#include "base/http_status.h"

/* Sets *error and returns FALSE. */
gboolean http_error(GError **error, HttpStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* For errors from elsewhere, it is 400 after bad input and 500 after any other failure. */
HttpStatus http_error_status(const GError *error);
