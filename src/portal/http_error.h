/* Errors whose code is an HTTP status. Of the others, bad input is 400 and a failure is 500. */
#pragma once

#include "base/error.h"

typedef enum {
    REFUSAL_UNKNOWN_USER = 401,
    REFUSAL_FORBIDDEN = 403,
    REFUSAL_NOT_FOUND = 404,
    REFUSAL_WRONG_METHOD = 405,
    REFUSAL_CONFLICT = 409,
    REFUSAL_TOO_LARGE = 413,
    REFUSAL_TOO_MANY = 429,
    REFUSAL_UNAVAILABLE = 503,
} HttpStatus;

/* Sets *error and returns FALSE. */
gboolean refuse(GError **error, HttpStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);

unsigned refusal_status(const GError *error);
