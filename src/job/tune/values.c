#include "job/tune/values.h"

#include "base/error.h"
#include "job/tune/space.h"

enum {
    FIRST = 1,
    LAST,
    OPERATOR,
    STEP
};

static gint64 number_at(const GMatchInfo *match, int group, gint64 fallback)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text && *text ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

static gboolean add_item(json_t *values, const char *what, const char *item, GError **error)
{
    g_autoptr(GRegex) range =
        g_regex_new("^(\\d{1,12})\\.\\.(\\d{1,12})(?:([+*])(\\d{1,6}))?\\z", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(range, item, 0, &match))
        return json_array_append_new(values, json_string(item)) == 0 ||
               error_input(error, "%s: '%s' is not UTF-8", what, item);

    g_autofree char *sign = g_match_info_fetch(match, OPERATOR);
    gboolean multiplies = sign && *sign == '*';
    gint64 value = number_at(match, FIRST, 0), last = number_at(match, LAST, 0),
           step = number_at(match, STEP, 1);
    if (value > last || (multiplies ? value * step <= value : step == 0))
        return error_input(
            error, "%s: %s does not count upwards (write it like 1..8, 10..50+10 or 1..64*2)", what,
            item);
    for (; value <= last && json_array_size(values) <= SPACE_MAX_LEVELS;
         value = multiplies ? value * step : value + step)
        json_array_append_new(values, json_sprintf("%" G_GINT64_FORMAT, value));
    return json_array_size(values) <= SPACE_MAX_LEVELS ||
           error_input(error, "%s: more than %d values; take larger steps", what, SPACE_MAX_LEVELS);
}

json_t *values_parse(const char *what, const char *text, gboolean trims, GError **error)
{
    g_autoptr(json_t) values = json_array();
    g_autoptr(GString) item = g_string_new(NULL);
    for (const char *c = text;; c++) {
        if (*c && *c != ',') {
            c += c[0] == '\\' && c[1] == ',';
            g_string_append_c(item, *c);
            continue;
        }
        if (!add_item(values, what, trims ? g_strstrip(item->str) : item->str, error))
            return NULL;
        if (!*c)
            return g_steal_pointer(&values);
        g_string_truncate(item, 0);
    }
}
