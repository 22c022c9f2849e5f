/* The values in a table's cells. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/table/heading.h"
#include "base/table/number.h"
#include "base/table/private.h"

/* The decimal marks that a column's numbers show. Its mark is known if exactly one is set. */
enum {
    PROVES_POINT = 1,
    PROVES_COMMA = 2,
};

static char mark_proved(int proofs)
{
    return proofs == PROVES_POINT ? '.' : proofs == PROVES_COMMA ? ',' : '\0';
}

/* Sets a column's decimal mark and date order from its first cells. Returns its PROVES_ bits. */
static int inspect_column(Column *column, int index, const TableLayout *layout)
{
    int marks = 0;
    gboolean has_bare_integers = FALSE;
    for (int i = layout->first_data; i < (int)layout->rows->len; i++) {
        const SampleRow *row = table_layout_row(layout, i);
        Number number;
        Date date;
        if (index >= row->n_cells)
            continue;
        if (number_parse(row->cells[index], '.', &number)) {
            marks |= number.mark == '.' ? PROVES_POINT : number.mark == ',' ? PROVES_COMMA : 0;
            has_bare_integers |= !number.mark && !number.is_ambiguous;
        } else if (!column->order && date_parse(row->cells[index], ORDER_UNKNOWN, &date)) {
            column->order = date.order;
        }
    }
    /* Semicolons suggest a locale with decimal commas. Tabs come from programs, which give every
     * value decimals, or from a spreadsheet in any locale, which leaves integers bare. */
    column->may_use_commas =
        layout->separator == ';' || (layout->separator == '\t' && has_bare_integers);
    column->mark = mark_proved(marks);
    return marks;
}

/* 1 for the first word, 2 for the second, and 0 for an option that was not given. */
static gboolean choose(const char *option, const char *text, const char *first, const char *second,
                       int *choice, GError **error)
{
    *choice = !text ? 0 : g_ascii_strcasecmp(text, first) == 0 ? 1 : 2;
    return *choice < 2 || g_ascii_strcasecmp(text, second) == 0 ||
           error_input(error, "%s takes %s or %s, not '%s'", option, first, second, text);
}

gboolean cells_prepare(Table *table, const TableLayout *layout, const TableOptions *options,
                       GError **error)
{
    int mark = 0;
    int order = 0;
    if (!choose("--decimal", options->decimal, "point", "comma", &mark, error) ||
        !choose("--date-order", options->date_order, "dmy", "mdy", &order, error) ||
        (options->timezone && !(table->zone = date_zone_new(options->timezone, error))))
        return FALSE;

    int marks = 0;
    for (int i = 0; i < table->n_columns; i++)
        marks |= inspect_column(&table->columns[i], i, layout);
    for (Column *column = table->columns; column < table->columns + table->n_columns; column++) {
        if (mark || !column->mark)
            column->mark = mark_proved(mark ? mark : marks);
        if (order)
            column->order = order;
        column->may_use_commas |= (marks & PROVES_COMMA) != 0;
    }
    table->spare = (Column){.mark = mark_proved(mark ? mark : marks), .order = order};
    return TRUE;
}

static Column *column_at(Table *table, int column)
{
    return column >= 0 && column < table->n_columns ? &table->columns[column] : &table->spare;
}

gboolean table_is_missing(const Table *table, int column)
{
    return number_is_missing(table_text(table, column));
}

static gboolean parse_cell(Table *table, int index, Number *number)
{
    char mark = column_at(table, index)->mark;
    return number_parse(row_cell(&table->row, index), mark ? mark : '.', number);
}

/* Fails the table if a number's decimal mark is ambiguous, or differs from its column's. */
static gboolean check_mark(Table *table, int index, const Number *number)
{
    Column *column = column_at(table, index);
    if (number->mark && column->mark && number->mark != column->mark)
        table_reject(table, index, "does not have the decimal %s of other numbers (use one mark)",
                     column->mark == '.' ? "point" : "comma");
    else if (number->is_ambiguous && !column->mark &&
             (column->may_use_commas || strchr(table_text(table, index), ',')))
        table_reject(table, index,
                     "may be a fraction or thousands (give --decimal point or --decimal comma)");
    else if (!column->mark)
        column->mark = number->is_ambiguous ? '.' : number->mark;
    return !table->failure;
}

static gboolean check_unit(Table *table, int index, const Number *number)
{
    if (!*number->unit)
        return TRUE;
    Column *column = column_at(table, index);
    if (!column->cell_unit)
        column->cell_unit = g_strdup(column->heading_unit ? column->heading_unit : number->unit);
    if (strcmp(number->unit, column->cell_unit) != 0)
        table_reject(table, index, "is not in %s like the rest of the column (use one unit)",
                     column->cell_unit);
    return !table->failure;
}

static gboolean read_number(Table *table, int index, Number *number)
{
    if (parse_cell(table, index, number))
        return check_mark(table, index, number);
    if (!table_is_missing(table, index))
        table_reject(table, index, "is not a number (correct it, or leave the cell empty)");
    return FALSE;
}

double table_number(Table *table, int column)
{
    Number number;
    gboolean is_valid = read_number(table, column, &number) && check_unit(table, column, &number);
    return is_valid ? number.value : NAN;
}

double table_number_or_text(Table *table, int column)
{
    /* An id such as "12ab" has the look of a number with a unit. */
    Number number;
    gboolean is_valid = parse_cell(table, column, &number) &&
                        (!*number.unit || heading_is_unit(number.unit)) &&
                        check_mark(table, column, &number) && check_unit(table, column, &number);
    return is_valid ? number.value : NAN;
}

/* Some programs spell out the units in their headers. */
static double factor_of(const char *symbol, Unit unit)
{
    static const char *const words[][2] = {
        {"watt", "W"}, {"watts", "W"},   {"joule", "J"},     {"joules", "J"}, {"sec", "s"},
        {"secs", "s"}, {"seconds", "s"}, {"minutes", "min"}, {"hours", "h"},  {"bytes", "B"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(symbol, words[i][0]) == 0)
            return quantity_factor(words[i][1], unit);
    }
    return quantity_factor(symbol, unit);
}

double table_quantity(Table *table, int column, Unit unit, const char *symbol)
{
    Number number;
    if (!read_number(table, column, &number))
        return NAN;
    Column *state = column_at(table, column);
    const char *written = *number.unit ? number.unit : state->heading_unit;
    if (!written)
        return number.value;

    if (symbol != state->to_unit || strcmp(written, state->from_unit) != 0) {
        g_free(state->from_unit);
        state->from_unit = g_strdup(written);
        state->to_unit = symbol;
        state->factor = factor_of(written, unit) / quantity_factor(symbol, unit);
    }
    if (state->factor)
        return number.value * state->factor;
    table_reject(table, column, "is in '%s', which cannot be converted to %s", written, symbol);
    return NAN;
}

static gboolean read_date(Table *table, int index, Date *date)
{
    const char *text = table_text(table, index);
    Column *column = column_at(table, index);
    Number number;
    if (date_parse(text, column->order, date)) {
        if (date->is_ambiguous && !column->order)
            table_reject(table, index,
                         "may have the day or the month first (give --date-order dmy or mdy)");
        else if (date->order && column->order && date->order != column->order)
            table_reject(table, index, "has its day and month in another order than other dates");
        else if (date->order)
            column->order = date->order;
    } else if (number_is_missing(text)) {
        return FALSE;
    } else if (!parse_cell(table, index, &number) || *number.unit ||
               !date_from_number(number.value, date)) {
        table_reject(table, index,
                     "is not a date and time (write it like 2024-01-31 14:05:00+01:00)");
    }
    return !table->failure;
}

int64_t table_time_ns(Table *table, int column)
{
    Date date;
    if (!read_date(table, column, &date))
        return TABLE_NO_TIME;
    if (!table->zone)
        table->zone = g_time_zone_new_local();
    DateSeries *dates = &column_at(table, column)->dates;
    dates->zone = table->zone;
    return date_series_next(dates, &date);
}
