/* Flags: what a reader should know before trusting a figure. docs/run.md lists the codes. */
#pragma once

#include "base/json.h"

/* Appends {"code": ..., "message": ...} to an array. */
void flag_add(json_t *flags, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);

gboolean flag_is_set(const json_t *flags, const char *code);
