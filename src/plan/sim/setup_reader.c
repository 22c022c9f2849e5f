#include "plan/sim/setup_reader.h"

#include <math.h>

#include "base/error.h"

const char *reader_word(const SetupReader *reader, SettingId id)
{
    return reader->words[id] ? reader->words[id] : SIM_SETTINGS[id].fallback;
}

gboolean reader_says(const SetupReader *reader, SettingId id, const char *text)
{
    return g_ascii_strcasecmp(reader_word(reader, id), text) == 0;
}

void reader_reject(SetupReader *reader, SettingId id, const char *cause)
{
    if (!reader->error)
        error_input(&reader->error, "--%s: '%s' %s", SIM_SETTINGS[id].name, reader_word(reader, id),
                    cause);
}

double reader_quantity_in(SetupReader *reader, SettingId id, const char *text, Unit unit)
{
    g_autofree char *option = g_strconcat("--", SIM_SETTINGS[id].name, NULL);
    double value = 1;
    if (!reader->error && quantity_parse(option, text, unit, &value, &reader->error) &&
        value > (unit == UNIT_BYTE ? 1e15
                 : unit == UNIT_W  ? 9e9
                                   : 1e9))
        reader_reject(reader, id, "is too large");
    return value;
}

double reader_quantity(SetupReader *reader, SettingId id, Unit unit, double fallback)
{
    return reader_word(reader, id) ? reader_quantity_in(reader, id, reader_word(reader, id), unit)
                                   : fallback;
}

double reader_number(SetupReader *reader, SettingId id, double least, double most,
                     gboolean is_whole)
{
    char *end = NULL;
    double value = g_ascii_strtod(reader_word(reader, id), &end);
    if (!*end && *reader_word(reader, id) && value >= least && value <= most &&
        (!is_whole || value == floor(value)))
        return value;
    g_autofree char *cause = g_strdup_printf("is not a %snumber from %.10g to %.10g",
                                             is_whole ? "whole " : "", least, most);
    reader_reject(reader, id, cause);
    return least;
}

int reader_choice(SetupReader *reader, SettingId id, const char *const *names)
{
    for (int i = 0; names[i]; i++) {
        if (reader_says(reader, id, names[i]))
            return i;
    }
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    g_autofree char *cause = g_strconcat("is not one of ", list, NULL);
    reader_reject(reader, id, cause);
    return 0;
}
