#include "base/text.h"

#include <string.h>
#include <unistd.h>

struct TextGrid {
    const char *align;
    size_t n_columns;
    GPtrArray *cells;
};

char *text_folded(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1), *folded = g_utf8_casefold(valid, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_ALL);
}

char *text_slug(const char *text)
{
    GString *slug = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isalnum(*at))
            continue;
        if (slug->len > 0 && !g_ascii_isalnum(at[-1]))
            g_string_append_c(slug, '-');
        g_string_append_c(slug, g_ascii_tolower(*at));
    }
    return g_string_free(slug, FALSE);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);
    for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (c == '\n')
            g_string_append(result, "\\n");
        else if (g_unichar_iscntrl(c))
            g_string_append_printf(result, "\\x%02x", c);
        else
            g_string_append_unichar(result, c);
    }
    return g_string_free(result, FALSE);
}

TextGrid *text_grid_new(const char *align)
{
    TextGrid *grid = g_new(TextGrid, 1);
    *grid = (TextGrid){align, strlen(align), g_ptr_array_new_with_free_func(g_free)};
    return grid;
}

void text_grid_free(TextGrid *grid)
{
    g_ptr_array_unref(grid->cells);
    g_free(grid);
}

void text_grid_cell(TextGrid *grid, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(grid->cells, text_printable(text));
}

void text_grid_row(TextGrid *grid, ...)
{
    va_list args;
    va_start(args, grid);
    for (size_t column = 0; column < grid->n_columns; column++)
        text_grid_cell(grid, "%s", va_arg(args, const char *));
    va_end(args);
}

void text_grid_print(const TextGrid *grid, const char *indent, FILE *stream)
{
    g_autofree int *widths = g_new0(int, grid->n_columns);
    for (guint i = 0; i < grid->cells->len; i++) {
        int *width = &widths[i % grid->n_columns];
        *width = MAX(*width, (int)g_utf8_strlen(grid->cells->pdata[i], -1));
    }

    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < grid->cells->len; i++) {
        const char *cell = grid->cells->pdata[i];
        size_t column = i % grid->n_columns;
        int padding = widths[column] - (int)g_utf8_strlen(cell, -1);
        int before = grid->align[column] == 'r' ? padding : 0;
        if (widths[column] > 0)
            g_string_append_printf(line, "%*s%s%*s  ", before, "", cell, padding - before, "");
        if (column + 1 == grid->n_columns) {
            fprintf(stream, "%s%s\n", indent, g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}

gboolean text_wants_colour(FILE *stream)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

char *text_command_line(char *const *words, int width)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        gboolean is_plain = **word && !strpbrk(*word, " \t\n'\"\\$`|&;<>()*?[]{}#~!");
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    g_autofree char *text = text_printable(line->str);
    if (g_utf8_strlen(text, -1) <= width)
        return g_steal_pointer(&text);
    *g_utf8_offset_to_pointer(text, width - 1) = '\0';
    return g_strconcat(text, "…", NULL);
}
