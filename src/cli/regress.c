/* joulery regress: fits one column of a table on others. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "model/fit/regression.h"
#include "model/tables/observations.h"

#define INTERCEPT "intercept"
#define COLLINEAR_ABOVE 10 /* the customary bound on variance inflation */

static const Usage USAGE = {
    .name = "regress",
    .operands = "TABLE.csv",
    .min_operands = 1,
    .max_operands = 1,
    .description =
        "Fits a column of a table on others by least squares, with standard errors, p-values\n"
        "and R-squared. Rows with a missing value are left out. '-' is standard input.",
    .examples = "  joulery regress runs.csv --outcome energy_j --predictors input_bytes,tasks\n"
                "  joulery regress runs.csv --outcome time_s --json\n",
};

static void warn_of_collinearity(const Regression *regression, Observations *data)
{
    for (guint i = 0; i < data->predictors->len; i++) {
        const Coefficient *slope = &regression->slopes[i];
        const char *name = data->predictors->pdata[i];
        if (slope->is_omitted)
            g_ptr_array_add(data->warnings,
                            g_strdup_printf("'%s' is left out: it is constant, or exactly "
                                            "collinear with the predictors before it",
                                            name));
        else if (slope->inflation > COLLINEAR_ABOVE)
            g_ptr_array_add(data->warnings,
                            g_strdup_printf("'%s' is collinear with other predictors (variance "
                                            "inflation %.4g), so its own effect is uncertain",
                                            name, slope->inflation));
    }
}

/* json_real gives NULL for what is not finite, which "o?" packs as null. */
static json_t *coefficient_json(const Coefficient *c)
{
    return json_pack("{so? so? so? so? s[o?o?] so*}", "estimate", json_real(c->estimate),
                     "std_error", json_real(c->std_error), "t", json_real(c->t), "p_value",
                     json_real(c->p_value), "interval", json_real(c->estimate - c->margin),
                     json_real(c->estimate + c->margin), "variance_inflation",
                     c->inflation ? json_real(c->inflation) : NULL);
}

static json_t *regression_json(const Regression *regression, const Observations *data)
{
    json_t *coefficients = json_pack("{so}", INTERCEPT, coefficient_json(&regression->intercept));
    for (guint i = 0; i < data->predictors->len; i++) {
        g_autofree char *name = g_utf8_make_valid(data->predictors->pdata[i], -1);
        if (!regression->slopes[i].is_omitted)
            json_object_set_new(coefficients, name, coefficient_json(&regression->slopes[i]));
    }
    json_t *warnings = json_array();
    for (guint i = 0; i < data->warnings->len; i++)
        json_array_append_new(warnings, json_text(data->warnings->pdata[i]));
    return json_pack("{so so sf sf sf sI sI sI so}", "outcome", json_text(data->outcome),
                     "coefficients", coefficients, "r_squared", regression->r_squared,
                     "adjusted_r_squared", regression->adjusted_r_squared, "residual_std_error",
                     regression->residual_std_error, "degrees_of_freedom",
                     (json_int_t)regression->degrees_of_freedom, "rows", (json_int_t)data->y->len,
                     "incomplete_rows", (json_int_t)data->incomplete_rows, "warnings", warnings);
}

static void add_row(TextGrid *grid, const char *name, const Coefficient *c)
{
    text_grid_cell(grid, "%s", name);
    text_grid_cell(grid, "%.6g", c->estimate);
    text_grid_cell(grid, "%.4g", c->std_error);
    text_grid_cell(grid, "%.4g to %.4g", c->estimate - c->margin, c->estimate + c->margin);
    if (isnan(c->p_value))
        text_grid_cell(grid, "-");
    else
        text_grid_cell(grid, "%.3g", c->p_value);
}

static void print_table(const Regression *regression, const Observations *data)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrrrr");
    text_grid_row(grid, data->outcome, "Estimate", "Std. error", "95% interval", "p-value");
    add_row(grid, INTERCEPT, &regression->intercept);
    for (guint i = 0; i < data->predictors->len; i++) {
        if (!regression->slopes[i].is_omitted)
            add_row(grid, data->predictors->pdata[i], &regression->slopes[i]);
    }
    text_grid_print(grid, "", stdout);
    printf("\nR-squared %.4f (adjusted %.4f), residual standard error %.4g, %u rows\n",
           regression->r_squared, regression->adjusted_r_squared, regression->residual_std_error,
           data->y->len);
}

static Regression *fit(Observations *data, GError **error)
{
    if (g_ptr_array_find_with_equal_func(data->predictors, INTERCEPT, g_str_equal, NULL)) {
        error_input(error, "'" INTERCEPT "' names the constant term (rename that column)");
        return NULL;
    }
    Regression *regression =
        regression_fit(data->y->len, data->predictors->len, (double *)(void *)data->x->data,
                       (double *)(void *)data->y->data, error);
    if (regression)
        warn_of_collinearity(regression, data);
    for (guint i = 0; i < data->warnings->len; i++)
        cli_warn(data->warnings->pdata[i]);
    return regression;
}

int main(int argc, char **argv)
{
    gboolean json = FALSE;
    g_autofree char *outcome = NULL;
    g_autofree char *predictors = NULL;
    TableOptions reading = {0};
    GOptionEntry options[] = {
        {"outcome", 0, 0, G_OPTION_ARG_FILENAME, &outcome, "The column to explain", "COLUMN"},
        {"predictors", 0, 0, G_OPTION_ARG_FILENAME, &predictors,
         "The columns to explain it by (default: all others that hold numbers)", "A,B,..."},
        CLI_OPTION_JSON(&json),
        TABLE_OPTION_DECIMAL(&reading),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, options, &argc, &argv, &error))
        return cli_fail(error);
    if (!outcome) {
        error_input(&error, "regress needs --outcome COLUMN (see 'joulery regress --help')");
        return cli_fail(error);
    }

    g_autoptr(Observations) data = observations_read(argv[1], reading, outcome, predictors, &error);
    g_autofree Regression *regression = data ? fit(data, &error) : NULL;
    if (!regression)
        return cli_fail(error);
    if (json) {
        g_autoptr(json_t) document = regression_json(regression, data);
        return cli_print_json(document);
    }
    print_table(regression, data);
    return cli_done();
}
