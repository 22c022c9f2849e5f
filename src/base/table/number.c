#include "base/table/number.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define MAX_LENGTH 400
#define MINUS_SIGN "\u2212"

/* A run of digits, with the points, commas and spaces inside it. */
typedef struct {
    char digits[MAX_LENGTH + 16]; /* with room for an exponent */
    int n_digits;
    uint64_t whole; /* the digits as one integer, if they fit */
    int n_breaks;
    struct {
        char symbol;
        int after; /* digits */
    } breaks[16];
} Spelling;

/* The length of a space or an apostrophe, which can only group digits. */
static size_t spacer_length(const char *text)
{
    static const char *const spacers[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
    for (size_t i = 0; *text && i < G_N_ELEMENTS(spacers); i++) {
        if (*text == *spacers[i] && g_str_has_prefix(text, spacers[i]))
            return strlen(spacers[i]);
    }
    return 0;
}

static inline gboolean is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Returns the end of the run. */
static const char *scan(const char *text, Spelling *spelling)
{
    int n_digits = 0;
    uint64_t whole = 0;
    spelling->n_breaks = 0;
    for (;;) {
        for (; is_digit(*text) && n_digits < MAX_LENGTH; text++) {
            spelling->digits[n_digits++] = *text;
            whole = whole * 10 + (*text - '0');
        }
        gboolean is_mark = *text == '.' || *text == ',';
        size_t length = is_mark ? 1 : spacer_length(text);
        if (!length || (!is_mark && !is_digit(text[length])) ||
            spelling->n_breaks == G_N_ELEMENTS(spelling->breaks))
            break;
        spelling->breaks[spelling->n_breaks].symbol = is_mark ? *text : ' ';
        spelling->breaks[spelling->n_breaks++].after = n_digits;
        text += length;
    }
    spelling->n_digits = n_digits;
    spelling->whole = whole;
    return text;
}

/* Whether the first `n` breaks are thousands separators for the digits before `end`. */
static gboolean are_groups(const Spelling *spelling, int n, int end)
{
    for (int i = 0; i < n; i++) {
        if (spelling->breaks[i].symbol != spelling->breaks[0].symbol ||
            end - spelling->breaks[i].after != 3 * (n - i))
            return FALSE;
    }
    int leading = spelling->breaks[0].after;
    return n == 0 || (leading >= 1 && leading <= 3 && spelling->digits[0] != '0');
}

/* How many digits follow the decimal mark, or -1 if the breaks make no sense. */
static int count_decimals(const Spelling *spelling, char mark, Number *number)
{
    int n = spelling->n_breaks;
    if (n == 0)
        return 0;
    char last = spelling->breaks[n - 1].symbol;
    int before = spelling->breaks[n - 1].after;
    gboolean may_group = are_groups(spelling, n, spelling->n_digits);
    gboolean may_be_decimal = last != ' ' && (n == 1 || last != spelling->breaks[0].symbol) &&
                              are_groups(spelling, n - 1, before);

    number->is_ambiguous = may_group && may_be_decimal;
    if (number->is_ambiguous)
        return last == mark ? 3 : 0;
    if (may_group) {
        number->mark = last == '.' ? ',' : last == ',' ? '.' : 0;
        return 0;
    }
    number->mark = last;
    return may_be_decimal ? spelling->n_digits - before : -1;
}

static double value_of(Spelling *spelling, int exponent)
{
    /* Both operands are exact here, so one division rounds as strtod would, and is faster. */
    static const double tens[] = {1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7, 1e8,
                                  1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16};
    if (spelling->n_digits <= 19 && spelling->whole <= UINT64_C(1) << 53 && exponent <= 0 &&
        -exponent < (int)G_N_ELEMENTS(tens))
        return (double)spelling->whole / tens[-exponent];

    char *end = spelling->digits + spelling->n_digits;
    *end++ = 'e';
    *end++ = exponent < 0 ? '-' : '+';
    for (int place = 10000; place; place /= 10)
        *end++ = (char)('0' + ABS(exponent) / place % 10);
    *end = '\0';
    return g_ascii_strtod(spelling->digits, NULL);
}

static gboolean is_unit(const char *text)
{
    return !*text || ((g_ascii_isalpha(*text) || *text == '%' || (guchar)*text >= 0x80) &&
                      !strpbrk(text, "0123456789"));
}

gboolean number_parse(const char *text, char mark, Number *number)
{
    gboolean is_negative = *text == '-';
    if (*text == '-' || *text == '+') {
        text++;
    } else if (*text == MINUS_SIGN[0] && g_str_has_prefix(text, MINUS_SIGN)) {
        is_negative = TRUE;
        text += strlen(MINUS_SIGN);
    }
    Spelling spelling;
    text = scan(text, &spelling);
    if (spelling.n_digits == 0)
        return FALSE;

    gint64 exponent = 0;
    if ((*text == 'e' || *text == 'E') && is_digit(text[1 + (text[1] == '-' || text[1] == '+')])) {
        exponent = g_ascii_strtoll(text + 1, (char **)&text, 10);
        if (spelling.n_breaks == 1)
            mark = spelling.breaks[0].symbol;
    }
    *number = (Number){.unit = text + spacer_length(text)};
    int decimals = count_decimals(&spelling, mark, number);
    if (decimals < 0 || !is_unit(number->unit))
        return FALSE;
    number->is_ambiguous &= exponent == 0;
    double size = value_of(&spelling, (int)CLAMP(exponent, -9999, 9999) - decimals);
    number->value = is_negative ? -size : size;
    return isfinite(size);
}

gboolean number_is_missing(const char *text)
{
    static const char *const words[] = {
        "",    "-",    "--",    "?",    "\u2013", "\u2014", "\u00a0", "na",
        "n/a", "#n/a", "[n/a]", "<na>", "nan",    "null",   "none",   "unknown",
    };
    for (size_t i = 0; !is_digit(*text) && i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return TRUE;
    }
    return FALSE;
}
