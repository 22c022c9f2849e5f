#include <glib/gstdio.h>
#include <string.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/table/date.h"
#include "base/table/number.h"
#include "base/table/table.h"
#include "base/table/writer.h"
#include "check.h"

static char *path;

static Table *open_bytes(const char *bytes, gssize length, TableOptions options, GError **error)
{
    FILE *file = fopen(path, "w");
    g_assert_nonnull(file);
    fwrite(bytes, 1, length < 0 ? strlen(bytes) : (size_t)length, file);
    fclose(file);
    return table_open(path, &options, error);
}

/* The rows of the columns "name" and "power" as "name=watts ...", or the error's message. */
static char *summarize(Table *opened, GError *error)
{
    g_autoptr(Table) table = opened;
    g_autoptr(GString) rows = g_string_new(NULL);
    int power = 0;
    if (table && table_require(table, "power", &power, &error)) {
        int name = table_column(table, "name");
        while (table_next(table))
            g_string_append_printf(rows, "%s=%g ", table_text(table, name),
                                   table_quantity(table, power, UNIT_W, "W"));
        table_finish(table, &error);
    }
    char *result = g_strdup(error ? error->message : rows->str);
    g_clear_error(&error);
    return result;
}

static char *read_bytes(const char *bytes, gssize length, TableOptions options)
{
    GError *error = NULL;
    Table *table = open_bytes(bytes, length, options, &error);
    return summarize(table, error);
}

static void assert_reads(const char *text, TableOptions options, const char *expected)
{
    g_autofree char *result = read_bytes(text, -1, options);
    if (!strstr(result, expected) ||
        (g_str_has_suffix(expected, " ") && strcmp(result, expected) != 0))
        g_error("'%s' gave '%s', not '%s'", text, result, expected);
}

static void every_spelling_of_a_table_reads_alike(void)
{
    static const char *const spellings[] = {
        "name,power\na,1234.5\nb,2\n",
        "name,power\r\na,1234.5\r\nb,2",
        "name,power\ra,1234.5\rb,2\r",
        "\xef\xbb\xbf\"NAME\", \" Power \"\n\n a , 1234.5\n,\n  \nb,2\n\n",
        "name;power\na;1.234,5\nb;2\n",
        "name;power;\na;1 234,5;\nb;2,000;\n",
        "name\tpower\na\t1234,5\nb\t2\n",
        "name|power|\na|1234.5|\nb|2|\n",
        "| name | power |\n|---|--:|\n| a | 1234.5 |\n| b | 2 |\n",
        "  name   power\n------ -----\n  a\t 1234.5\n  b   2\n",
        "name,power\na,\"1,234.5\"\nb,2\n",
        "sep=;\nname;power\na;1234,5\nb;2\n",
        "Results of the trial\n\nname,power\na,1234.5\nb,2\n",
        "Results,\nBy,someone\n,\nname,power\na,1234.5\nb,2\n",
        "Rows: 2; checked\nname,power\na,1234.5\nb,2\n",
        "# a \"note\nname,power\n# another, \"one\na,1234.5\n#third\nb,2\n",
        "# made today\n# name power\na 1234.5\nb 2\n",
        "name,power [kW]\na,1.2345\nb,2 W\n",
        "name,power\n,kW\na,1.2345\nb,0.002\n",
        "name,power\na,1234.5W\nname,power\nb,2e0\nTotal,1236.5\n",
        ",name,power\n0,a,1234.5\n1,b,2\n",
    };
    const char *const columns[] = {"name", "power", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        assert_reads(spellings[i], (TableOptions){0}, "a=1234.5 b=2 ");
        assert_reads(spellings[i], (TableOptions){.columns = columns}, "a=1234.5 b=2 ");
    }
}

static void narrow_and_wordy_tables_keep_every_row(void)
{
    const TableOptions none = {0};
    assert_reads("power\n1,5\n2,5\n", none, "=1.5 =2.5 ");
    assert_reads("Title\npower\n1.5\n", none, "=1.5 ");
    assert_reads("name,power\nx y,\nz w,NA\n\nv u,\n", none, "x y=nan z w=nan v u=nan ");
    assert_reads("name,power\n#1,5\ntotal,6\n\"two\n# lines\",7\n", none,
                 "#1=5 total=6 two\n# lines=7 ");
}

static void doubts_and_mistakes_are_named(void)
{
    const TableOptions none = {0};
    assert_reads("name;power\na;7\nb;1.234\n", none, "line 3, column 'power': '1.234' may be a");
    assert_reads("name\tpower\na\t7\nb\t1.234\n", none, "--decimal");
    assert_reads("name,power\na,\"1,234\"\n", none, "--decimal");
    assert_reads("name;power\na;1.234\n", (TableOptions){.decimal = "comma"}, "a=1234 ");
    assert_reads("name;power\na;1.234\n", (TableOptions){.decimal = "point"}, "a=1.234 ");
    assert_reads("name;power\na;1.5\nb;2,5\n", none, "line 3, column 'power': '2,5' does not");
    assert_reads("name,power\na,1\nb,2\nc,1,5\n", none, "line 4: 3 cells, but the header has 2");
    assert_reads("name power\na 1\nb 2\n3\n", none, "line 4: 1 cells");
    assert_reads("name,power\na,1\n\"b,2\nc,3\n", none, "line 3: a quotation mark is never closed");
    assert_reads("name,power\na,5 kg\n", none, "cannot be converted to W");
    assert_reads("name,power,power\na,1,2\n", none, "columns 2 and 3 are both named");
    assert_reads("name,energy\na,1\n", none, "no column 'power' (it has: name, energy)");
    assert_reads("1,2\n3,4\n", none, "has no header");
    assert_reads("\n", none, "is empty");

    g_autofree char *filler = g_strnfill(2 << 20, 'x');
    g_autofree char *huge = g_strconcat("name,power\na,1\n", filler, NULL);
    g_autofree char *result = read_bytes(huge, -1, none);
    g_assert_nonnull(strstr(result, "line 3: longer than the limit"));
}

/* Long enough for lines, CRLFs and characters to straddle the blocks that are read. */
static void long_files_read_alike_in_utf16_and_gzip(void)
{
    g_autoptr(GString) text = g_string_new("\ufeffname,power\r\n");
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 0; i < 60000; i++) {
        g_string_append_printf(text, "\U0001F50C%d,%d\r\n", i % 13, i);
        g_string_append_printf(expected, "\U0001F50C%d=%d ", i % 13, i);
    }
    const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        gsize length = 0;
        g_autofree char *bytes =
            g_convert(text->str, -1, encodings[i], "UTF-8", NULL, &length, NULL);
        g_autofree char *result = read_bytes(bytes, (gssize)length, (TableOptions){0});
        g_assert_true(strcmp(result, expected->str) == 0);
    }

    gzFile packed = gzopen(path, "wb1");
    gzwrite(packed, text->str, text->len);
    gzclose(packed);
    g_autofree char *bytes = NULL;
    gsize length = 0;
    g_file_get_contents(path, &bytes, &length, NULL);
    g_autofree char *whole = read_bytes(bytes, (gssize)length, (TableOptions){0});
    g_assert_true(strcmp(whole, expected->str) == 0);
    g_autofree char *cut = read_bytes(bytes, (gssize)length - 100, (TableOptions){0});
    g_assert_nonnull(strstr(cut, "unfinished gzip"));
}

static void a_table_without_a_header_goes_by_position(void)
{
    g_autoptr(Table) table =
        open_bytes("1 2.5  3\n4 5\n6 7 8\n", -1, (TableOptions){.no_header = TRUE}, NULL);
    double sum = 0;
    while (table_next(table))
        sum += table_number(table, table_n_cells(table) - 1);
    g_assert_true(table_finish(table, NULL));
    g_assert_cmpfloat(sum, ==, 16);
}

static void numbers_read_exactly_as_strtod_does(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 50000; i++) {
        char text[64];
        double value = g_rand_double_range(random, -1, 1) * pow(10, i % 31 - 12);
        g_snprintf(text, sizeof text, i % 2 ? "%.*f" : "%.*e", i % 19, value);
        Number number;
        g_assert_true(number_parse(text, '.', &number));
        g_assert_cmpfloat(number.value, ==, g_ascii_strtod(text, NULL));
    }
    static const char *const others[] = {"1.2.3", "12,34,5", "1 2",        "inf",
                                         "0x10",  "1e999",   "2024-01-31", "1,234.567,8",
                                         ".",     "12:30",   "1.234 5"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_false(number_parse(others[i], '.', &(Number){0}));
}

static int64_t last_time_ns(const char *cells, TableOptions options, GError **error)
{
    const char *const columns[] = {"time", NULL};
    g_autofree char *text = g_strconcat("time\n", cells, NULL);
    options.columns = columns;
    g_autoptr(Table) table = open_bytes(text, -1, options, error);
    int64_t ns = TABLE_NO_TIME;
    while (table && table_next(table))
        ns = table_time_ns(table, 0);
    if (table)
        table_finish(table, error);
    return ns;
}

static void every_spelling_of_a_time_reads_alike(void)
{
    static const char *const spellings[] = {
        "2024-01-31T13:05:00Z",
        "2024-01-31 14:05",
        "2024/01/31 14:05:00.000",
        "2024-01-31T18:35:00+05:30",
        "2024-01-31 08:05 -0500",
        "2024-01-31 13:05:00 UTC",
        "31.01.2024 14:05:00,0",
        "31/01/2024 14:05:00:000",
        "1/31/24 2:05 PM",
        "Jan 31, 2024 2:05pm",
        "31-JAN-24 14:05",
        "Wed Jan 31 14:05:00 2024",
        "31st January 2024 at 14:05",
        "20240131T140500",
        "20240131140500",
        "1706706300",
        "1706706300000",
        "45322.586805556",
        "02/01/2024 9:00\n31/01/2024 14:05",
        "Wed, 31 Jan 2024 13:05:00 GMT",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autoptr(GError) error = NULL;
        int64_t ns = last_time_ns(spellings[i], (TableOptions){.timezone = "+01:00"}, &error);
        if (ns != 1706706300 * NS_PER_S)
            g_error("%s gave %" G_GINT64_FORMAT ": %s", spellings[i], ns,
                    error ? error->message : "");
    }
}

static void doubtful_times_are_refused(void)
{
    static const char *const cases[][2] = {
        {"01/02/2024 10:00", "--date-order"},
        {"13/02/2024\n02/13/2024", "another order"},
        {"2024-02-30", "is not a date"},
        {"2024-02-01 25:00", "is not a date"},
        {"2024-02-01 10:00 CST", "is not a date"},
        {"10:00:00", "is not a date"},
        {"12.5", "is not a date"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        last_time_ns(cases[i][0], (TableOptions){0}, &error);
        g_assert_true(error && strstr(error->message, cases[i][1]));
    }
    TableOptions american = {.timezone = "UTC", .date_order = "mdy"};
    g_assert_cmpint(last_time_ns("01/02/1970", american, NULL), ==, 86400 * NS_PER_S);
    g_assert_null(date_zone_new("Europe/Nowhere", NULL));
}

static void a_series_runs_on_through_both_changes_of_the_clocks(void)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new("CET-1CEST,M3.5.0,M10.5.0/3");
    for (int64_t step_s = 1200; step_s <= 3600; step_s += 2400) {
        DateSeries series = {zone};
        for (int64_t unix_s = 1704067200; unix_s < 1735689600; unix_s += step_s) {
            gboolean is_summer = unix_s >= 1711846800 && unix_s < 1729990800;
            Date date = {(unix_s + (is_summer ? 7200 : 3600)) * NS_PER_S};
            g_assert_cmpint(date_series_next(&series, &date), ==, unix_s * NS_PER_S);
        }
    }
}

static void written_text_stays_text(void)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    TableWriter writer = {open_memstream(&text, &length)};
    const char *const cells[] = {"plain", "=1+1", " @x", "a,\"b\"", "a;=1", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_write_text(&writer, cells[i]);
    table_write_number(&writer, -0.1);
    table_write_number(&writer, NAN);
    table_write_end(&writer);
    fclose(writer.stream);
    g_assert_cmpstr(text, ==, "plain,'=1+1,' @x,\"a,\"\"b\"\"\",\"a;=1\",,-0.1,\n");
}

/* Under the sanitizers, this is also a test of memory safety. */
static void any_bytes_give_rows_or_a_message(void)
{
    static const char *const pieces[] = {",",  ";",    "\t",  " ",     "\n", "\r",   "\"",
                                         "#",  "1",    "234", ".",     "-",  "sep=", "power",
                                         "kW", "[",    "]",   "\xff",  "e",  ":",    "/",
                                         "|",  "2024", "Jan", "total", "\n", "\xe2"};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(round % 2 ? "name,power\n" : "");
        for (int n = g_rand_int_range(random, 0, 40); n > 0; n--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(GError) error = NULL;
        TableOptions options = {.no_header = round % 5 == 0, .timezone = "UTC"};
        g_autoptr(Table) table = open_bytes(text->str, -1, options, &error);
        while (table && table_next(table)) {
            if (round % 3)
                g_assert_false(isinf(table_quantity(table, 1, UNIT_W, "W")));
            else
                table_time_ns(table, 1);
        }
        if (!table || !table_finish(table, &error))
            g_assert_true(error && strstr(error->message, path));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_close(g_file_open_tmp("table-XXXXXX.csv", &path, NULL), NULL);
    ADD_TEST(every_spelling_of_a_table_reads_alike);
    ADD_TEST(narrow_and_wordy_tables_keep_every_row);
    ADD_TEST(doubts_and_mistakes_are_named);
    ADD_TEST(long_files_read_alike_in_utf16_and_gzip);
    ADD_TEST(a_table_without_a_header_goes_by_position);
    ADD_TEST(numbers_read_exactly_as_strtod_does);
    ADD_TEST(every_spelling_of_a_time_reads_alike);
    ADD_TEST(doubtful_times_are_refused);
    ADD_TEST(a_series_runs_on_through_both_changes_of_the_clocks);
    ADD_TEST(written_text_stays_text);
    ADD_TEST(any_bytes_give_rows_or_a_message);
    int status = g_test_run();
    g_unlink(path);
    return status;
}
