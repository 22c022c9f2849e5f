#include "base/hostlist.h"

#include <string.h>

#include "base/error.h"

#define MAX_NAME 255

typedef struct {
    guint64 first, last;
    int width;
} NumberRange;

/* Reads "7" or "07-12", and the comma after it. */
static gboolean parse_range(const char **text, NumberRange *range)
{
    char *end = NULL;
    if (!g_ascii_isdigit(**text))
        return FALSE;
    range->first = range->last = g_ascii_strtoull(*text, &end, 10);
    range->width = (int)(end - *text);
    if (*end == '-' && g_ascii_isdigit(end[1]))
        range->last = g_ascii_strtoull(end + 1, &end, 10);
    *text = end + (*end == ',');
    return range->first <= range->last && range->last < G_MAXINT &&
           range->last - range->first < HOSTLIST_MAX;
}

static gboolean expand_item(const char *item, GPtrArray *names)
{
    const char *open = strchr(item, '[');
    if (!open) {
        g_ptr_array_add(names, g_strdup(item));
        return names->len <= HOSTLIST_MAX && !strchr(item, ']') && strlen(item) <= MAX_NAME;
    }
    const char *close = strchr(open, ']');
    if (!close || close == open + 1)
        return FALSE;
    for (const char *p = open + 1; p < close;) {
        NumberRange range;
        if (!parse_range(&p, &range))
            return FALSE;
        for (guint64 n = range.first; n <= range.last; n++) {
            g_autofree char *name = g_strdup_printf("%.*s%0*d%s", (int)(open - item), item,
                                                    range.width, (int)n, close + 1);
            if (!expand_item(name, names))
                return FALSE;
        }
    }
    return TRUE;
}

GStrv hostlist_expand(const char *list, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *p = list; *p;) {
        size_t length = 0;
        int n_brackets = 0;
        for (gboolean inside = FALSE; p[length] && (inside || !strchr(", \t\r\n", p[length]));
             length++) {
            n_brackets += p[length] == '[';
            inside = p[length] == '[' || (inside && p[length] != ']');
        }
        g_autofree char *item = g_strndup(p, length);
        if (length > 0 && (n_brackets > 8 || !expand_item(item, names))) {
            error_input(error, "cannot read the hosts '%.80s' (write up to %d, like n[1-4,9],gpu1)",
                        item, HOSTLIST_MAX);
            return NULL;
        }
        p += MAX(length, 1);
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&names), FALSE);
}

/* The length of a name without the number that it ends in. */
static size_t stem_length(const char *name)
{
    size_t full = strlen(name), length = full;
    while (length > 0 && full - length < 9 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static gboolean is_successor(const char *number, const char *next)
{
    char expected[16];
    g_snprintf(expected, sizeof expected, "%0*d", (int)strlen(number),
               (int)g_ascii_strtoll(number, NULL, 10) + 1);
    return strcmp(expected, next) == 0;
}

char *hostlist_compress(char *const *names)
{
    GString *list = g_string_new(NULL);
    while (*names) {
        size_t stem = stem_length(*names), n = 1;
        while (names[0][stem] && names[n] && stem_length(names[n]) == stem && names[n][stem] &&
               strncmp(names[0], names[n], stem) == 0)
            n++;
        g_string_append_printf(list, "%s%.*s%s", list->len ? "," : "", (int)stem, names[0],
                               n > 1 ? "[" : "");
        for (size_t first = 0, last = 0; first < n; first = ++last) {
            while (last + 1 < n && is_successor(names[last] + stem, names[last + 1] + stem))
                last++;
            g_string_append_printf(list, "%s%s", first ? "," : "", names[first] + stem);
            if (last > first)
                g_string_append_printf(list, "-%s", names[last] + stem);
        }
        g_string_append(list, n > 1 ? "]" : "");
        names += n;
    }
    return g_string_free(list, FALSE);
}

GArray *cpulist_expand(const char *list)
{
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
    while (*list) {
        NumberRange range;
        if (!parse_range(&list, &range) || cpus->len > HOSTLIST_MAX)
            return NULL;
        for (int cpu = (int)range.first; cpu <= (int)range.last; cpu++)
            g_array_append_val(cpus, cpu);
    }
    return g_steal_pointer(&cpus);
}
