/* Reads one setting after another. For the setup's own files. */
#pragma once

#include "sim/setup.h"

/* As with a table, the first failure stays and the rest is skipped. */
typedef struct {
    const char *const *words;
    const JobLog *log;
    const TableOptions *reading;
    Scenario *scenario;
    GError *error;
} Reader;

/* The user's text, else the default, else NULL. */
const char *reader_word(const Reader *reader, SettingId id);
gboolean reader_says(const Reader *reader, SettingId id, const char *text);
void reader_reject(Reader *reader, SettingId id, const char *cause);
double reader_quantity_in(Reader *reader, SettingId id, const char *text, Unit unit);
double reader_quantity(Reader *reader, SettingId id, Unit unit, double fallback);
double reader_number(Reader *reader, SettingId id, double least, double most, gboolean is_whole);
int reader_choice(Reader *reader, SettingId id, const char *const *names);

/* In setup_budget.c. The calendar comes first. */
void setup_read_calendar(Reader *reader);
void setup_read_budget(Reader *reader, Setup *setup);
