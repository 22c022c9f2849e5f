/* The controller's documents, as tables for people. */
#pragma once

#include "base/json.h"

/* `by` is NULL for a list of jobs. */
void accounts_print(const json_t *accounts, const char *by, FILE *stream);

void budget_print(const json_t *budget, gboolean has_changed, FILE *stream);
void nodes_print(const json_t *status, FILE *stream);
void history_print(const json_t *history, FILE *stream);
