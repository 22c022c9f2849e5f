#include "model/tables/rates.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/table/number.h"

#define MAX_PUE 10

/* A row holds until the next, unless that is this many usual steps away: then data is missing. */
#define GAP_STEPS 2.5

static const char *const PRICE_COLUMNS = "price|real price|day ahead price|spot price|cost|value";
static const char *const CARBON_COLUMNS = "carbon intensity|intensity|carbon|co2|actual|value";
static const char *const TIME_COLUMNS = "time|timestamp|datetime|date|start|from";

/* "EUR/MWh", "gCO2eq/kWh" or "eur-per-mwh", anywhere in a text. */
typedef struct {
    char *amount; /* the numerator, such as EUR; NULL if there is no such unit */
    double per_kwh;
} RateUnit;

static RateUnit find_unit(const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "(?:([\\p{L}\\p{Sc}]+?)_?(?:co[2₂](?:-?eq?)?)?)?[-_ ]*(?:/|[-_ ]per[-_ ]|_)([km])wh",
        G_REGEX_CASELESS, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, valid, 0, &match))
        return (RateUnit){0};
    g_autofree char *prefix = g_match_info_fetch(match, 2);
    return (RateUnit){g_match_info_fetch(match, 1), g_ascii_tolower(*prefix) == 'k' ? 1 : 1e-3};
}

static double grams_in(const char *mass)
{
    static const struct {
        const char *symbol;
        double grams;
    } masses[] = {{"", 1},    {"g", 1},          {"kg", 1e3},
                  {"t", 1e6}, {"lb", 453.59237}, {"lbs", 453.59237}};
    for (size_t i = 0; i < G_N_ELEMENTS(masses); i++) {
        if (g_ascii_strcasecmp(mass, masses[i].symbol) == 0)
            return masses[i].grams;
    }
    return 0;
}

/* Ends each row's validity where the rows stop: at a gap, and one step after the last. */
static GArray *close_gaps(const GArray *rows)
{
    const RateStep *row = (RateStep *)rows->data;
    GArray *steps = g_array_new(FALSE, FALSE, sizeof *row);
    for (guint i = 0; i < rows->len; i++) {
        g_array_append_val(steps, row[i]);
        double step_s = i > 0 ? row[i].from_s - row[i - 1].from_s : INFINITY;
        gboolean is_regular = i > 1 && step_s == row[i - 1].from_s - row[i - 2].from_s;
        RateStep end = {row[i].from_s + step_s, NAN};
        if (i + 1 == rows->len ||
            (is_regular && row[i + 1].from_s - row[i].from_s > GAP_STEPS * step_s))
            g_array_append_val(steps, end);
    }
    return steps;
}

static int compare_steps(gconstpointer a, gconstpointer b)
{
    double a_s = ((const RateStep *)a)->from_s, b_s = ((const RateStep *)b)->from_s;
    return (a_s > b_s) - (a_s < b_s);
}

static gboolean find_value_column(Table *table, const char *names, int *column, GError **error)
{
    for (*column = 0; *column < table_n_columns(table); ++*column) {
        g_autofree char *amount = find_unit(table_heading(table, *column)).amount;
        if (amount && (grams_in(amount) > 1e-9 && *amount) == (names == CARBON_COLUMNS))
            return TRUE;
    }
    *column = 1;
    return table_n_columns(table) == 2 || table_require(table, names, column, error);
}

static GArray *read_series(const char *path, const char *names, TableOptions options,
                           RateUnit *unit, GError **error)
{
    options.columns = (const char *const[]){TIME_COLUMNS, names, NULL};
    options.row_limit = TABLE_ROW_LIMIT;
    g_autoptr(Table) table = table_open(path, &options, error);
    int value = 0;
    if (!table || !find_value_column(table, names, &value, error))
        return NULL;
    int time = MAX(0, table_column(table, TIME_COLUMNS));
    g_autofree char *name = g_path_get_basename(path);
    if (!unit->amount)
        *unit = find_unit(table_heading(table, value));
    if (!unit->amount)
        *unit = find_unit(name);

    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(RateStep));
    while (table_next(table)) {
        int64_t time_ns = table_time_ns(table, time);
        RateStep row = {ns_to_s(time_ns), table_number(table, value)};
        if (row.per_kwh < 0 && names == CARBON_COLUMNS)
            table_reject(table, value, "is negative");
        if (time_ns != TABLE_NO_TIME)
            g_array_append_val(rows, row);
    }
    if (!table_finish(table, error))
        return NULL;
    g_array_sort(rows, compare_steps);
    return close_gaps(rows);
}

static GArray *read_rate(const char *option, const char *text, const char *names,
                         const TableOptions *options, RateUnit *unit, GError **error)
{
    if (g_file_test(text, G_FILE_TEST_EXISTS))
        return read_series(text, names, *options, unit, error);

    /* "$0.12/kWh" has its currency in front. */
    g_autofree char *digits =
        g_strndup(text + strcspn(text, "-.0123456789"), G_ASCII_DTOSTR_BUF_SIZE);
    size_t before = strcspn(text, "-.0123456789"), length = strspn(digits, "-.,0123456789");
    g_autofree char *rest = g_strdup_printf("%.*s%s", (int)before, text, digits + length);
    digits[length] = '\0';
    if (!unit->amount)
        *unit = *g_strstrip(rest) ? find_unit(rest) : (RateUnit){g_strdup(""), 1};
    Number number;
    if (unit->amount && number_parse(digits, strchr(digits, '.') ? '.' : ',', &number) &&
        (number.value >= 0 || names == PRICE_COLUMNS))
        return rate_new_constant(number.value);
    error_input(error, "%s: '%s' is neither a file nor a rate like %s", option, text,
                names == PRICE_COLUMNS ? "0.30EUR/kWh" : "350g/kWh");
    return NULL;
}

static void scale_rate(GArray *rate, double factor)
{
    for (guint i = 0; i < rate->len; i++)
        g_array_index(rate, RateStep, i).per_kwh *= factor;
}

static gboolean read_price(Tariff *tariff, const TariffOptions *options, GError **error)
{
    RateUnit unit = find_unit(options->price_unit);
    if (options->price_unit && !unit.amount)
        return error_input(error, "--price-unit: '%s' is not like EUR/MWh", options->price_unit);
    tariff->price =
        read_rate("--price", options->price, PRICE_COLUMNS, &options->table, &unit, error);
    g_autofree char *currency = unit.amount;
    if (!tariff->price)
        return FALSE;
    if (!currency)
        return error_input(error,
                           "%s does not say whether its prices are per kWh or per MWh (give "
                           "--price-unit, like EUR/MWh)",
                           options->price);
    scale_rate(tariff->price, unit.per_kwh);
    if (*currency && g_ascii_strcasecmp(currency, "price") != 0)
        tariff->currency = strlen(currency) == 3 ? g_ascii_strup(currency, -1) : g_strdup(currency);
    return TRUE;
}

static gboolean read_carbon(Tariff *tariff, const TariffOptions *options, GError **error)
{
    RateUnit unit = {0};
    tariff->carbon =
        read_rate("--carbon", options->carbon, CARBON_COLUMNS, &options->table, &unit, error);
    g_autofree char *mass = unit.amount;
    if (!tariff->carbon)
        return FALSE;
    if (mass && !grams_in(mass))
        return error_input(error, "--carbon: '%s' is not g, kg, t or lb", mass);
    scale_rate(tariff->carbon, mass ? grams_in(mass) * unit.per_kwh : 1);
    return TRUE;
}

static gboolean read_pue(Tariff *tariff, const char *text, GError **error)
{
    Number number;
    if (!number_parse(text, '.', &number) || *number.unit || number.value < 1 ||
        number.value > MAX_PUE)
        return error_input(error, "--pue: '%s' is not from 1 to %d", text, MAX_PUE);
    tariff->pue = number.value;
    return TRUE;
}

Tariff *tariff_read(const TariffOptions *options, GError **error)
{
    g_autoptr(Tariff) tariff = g_new0(Tariff, 1);
    gboolean is_read = (!options->price || read_price(tariff, options, error)) &&
                       (!options->carbon || read_carbon(tariff, options, error)) &&
                       (!options->pue || read_pue(tariff, options->pue, error));
    return is_read ? g_steal_pointer(&tariff) : NULL;
}
