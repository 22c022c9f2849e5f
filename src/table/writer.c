#include "table/writer.h"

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
