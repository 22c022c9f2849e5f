#include "base/table/heading.h"

#include <string.h>

#include "base/quantity.h"

static const char *unit_bracket(const char *heading)
{
    return g_str_has_suffix(heading, "]")   ? strrchr(heading, '[')
           : g_str_has_suffix(heading, ")") ? strrchr(heading, '(')
                                            : NULL;
}

/* Moves on to the next character that counts, in lower case. 0 at the end. */
static gunichar next_letter(const char **text, const char *end)
{
    while (*text < end) {
        gunichar letter = g_utf8_get_char_validated(*text, end - *text);
        if (!g_unichar_validate(letter))
            return (guchar) * (*text)++;
        *text = g_utf8_next_char(*text);
        if (g_unichar_isalnum(letter) || letter == '%')
            return g_unichar_tolower(letter);
    }
    return 0;
}

static gboolean same_letters(const char *a, const char *a_end, const char *b, const char *b_end)
{
    for (int n = 0;; n++) {
        gunichar letter = next_letter(&a, a_end);
        if (letter != next_letter(&b, b_end))
            return FALSE;
        if (!letter)
            return n > 0;
    }
}

HeadingMatch heading_match(const char *heading, const char *name)
{
    const char *bracket = unit_bracket(heading);
    HeadingMatch best = *name && strcmp(heading, name) == 0 ? MATCH_EXACT : MATCH_NONE;
    while (*name && best < MATCH_LOOSE) {
        const char *end = strchrnul(name, '|');
        if (same_letters(heading, strchr(heading, '\0'), name, end))
            best = MATCH_LOOSE;
        else if (bracket && same_letters(heading, bracket, name, end))
            best = MATCH_WITHOUT_UNIT;
        name = *end ? end + 1 : end;
    }
    return best;
}

char *heading_unit(const char *heading)
{
    const char *bracket = unit_bracket(heading);
    return bracket ? g_strstrip(g_strndup(bracket + 1, strlen(bracket) - 2)) : NULL;
}

gboolean heading_is_unit(const char *cell)
{
    gboolean is_unit = unit_bracket(cell) == cell;
    for (Unit unit = UNIT_HZ; unit <= UNIT_BYTE; unit++)
        is_unit |= quantity_factor(cell, unit) != 0;
    return is_unit;
}
