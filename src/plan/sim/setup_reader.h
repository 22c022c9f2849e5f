/* Reads one setting after another. For the setup's own files. */
#pragma once

#include "plan/sim/setup.h"

/* The first failure is kept, and later reads do nothing. */
typedef struct {
    const char *const *words;
    const JobLog *log;
    const TableOptions *reading;
    Scenario *scenario;
    GError *error;
} SetupReader;

/* The user's text, else the default, else NULL. */
const char *reader_word(const SetupReader *reader, SettingId id);
gboolean reader_says(const SetupReader *reader, SettingId id, const char *text);
void reader_reject(SetupReader *reader, SettingId id, const char *cause);
double reader_quantity_in(SetupReader *reader, SettingId id, const char *text, Unit unit);
double reader_quantity(SetupReader *reader, SettingId id, Unit unit, double fallback);
double reader_number(SetupReader *reader, SettingId id, double least, double most,
                     gboolean is_whole);
int reader_choice(SetupReader *reader, SettingId id, const char *const *names);

/* In setup_budget.c. The calendar comes first. */
void setup_read_calendar(SetupReader *reader);
void setup_read_budget(SetupReader *reader, Setup *setup);
