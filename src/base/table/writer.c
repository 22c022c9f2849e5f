#include "base/table/writer.h"

#include <csv.h>
#include <math.h>
#include <string.h>

static void start_cell(TableWriter *writer)
{
    if (writer->in_row)
        fputc(',', writer->stream);
    writer->in_row = TRUE;
}

void table_write_text(TableWriter *writer, const char *text)
{
    start_cell(writer);
    if (!text || !*text)
        return;
    char first = text[strspn(text, " \t\r\n")];
    g_autofree char *inert = first && strchr("=+-@", first) ? g_strconcat("'", text, NULL) : NULL;
    text = inert ? inert : text;
    /* A spreadsheet may split on any of these, and "#" would start a comment. */
    if (strpbrk(text, "\",;|#\t\r\n") || *text == ' ')
        csv_fwrite(writer->stream, text, strlen(text));
    else
        fputs(text, writer->stream);
}

void table_write_number(TableWriter *writer, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    start_cell(writer);
    if (isfinite(value))
        fputs(g_ascii_formatd(text, sizeof text, "%.15g", value), writer->stream);
}

void table_write_end(TableWriter *writer)
{
    fputc('\n', writer->stream);
    writer->in_row = FALSE;
}

void table_write_keys(TableWriter *writer, json_t *columns)
{
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at))
        table_write_text(writer, json_object_iter_key(at));
    table_write_end(writer);
}

/* A parameter such as "-3" is text to the program, but must stay a number in a table. */
static gboolean is_negative_number(const char *text)
{
    return text && *text == '-' && g_ascii_isdigit(text[1]) &&
           !text[1 + strspn(text + 1, "0123456789.")];
}

void table_write_members(TableWriter *writer, json_t *columns, const json_t *object)
{
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at)) {
        const json_t *value = json_object_get(object, json_object_iter_key(at));
        const char *text = json_string_value(value);
        if (json_is_number(value) || json_is_boolean(value)) {
            table_write_number(writer, json_is_true(value) ? 1 : json_number_value(value));
        } else if (is_negative_number(text)) {
            start_cell(writer);
            fputs(text, writer->stream);
        } else {
            table_write_text(writer, text);
        }
    }
    table_write_end(writer);
}
