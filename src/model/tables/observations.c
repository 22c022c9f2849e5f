#include "model/tables/observations.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

/* A candidate predictor. Unless the user named it, only its last row settles whether it is one. */
typedef struct {
    int column;
    size_t numbers;
    size_t texts;
    long text_line; /* the first that held text */
    char *text;
} PredictorColumn;

static void candidate_clear(void *candidate)
{
    g_free(((PredictorColumn *)candidate)->text);
}

static PredictorColumn *candidate_at(const GArray *candidates, guint i)
{
    return &g_array_index(candidates, PredictorColumn, i);
}

static gboolean add_candidate(Table *table, const char *name, int outcome, GArray *candidates,
                              GError **error)
{
    PredictorColumn candidate = {0};
    if (!table_require(table, name, &candidate.column, error))
        return FALSE;
    if (candidate.column == outcome)
        return error_input(error, "'%s' cannot be both the outcome and a predictor", name);
    for (guint i = 0; i < candidates->len; i++) {
        if (candidate_at(candidates, i)->column == candidate.column)
            return error_input(error, "the predictor '%s' is named twice", name);
    }
    if (candidates->len == OBSERVATION_PREDICTOR_LIMIT)
        return error_input(error,
                           "more than the limit of %d predictors (name some with --predictors)",
                           OBSERVATION_PREDICTOR_LIMIT);
    g_array_append_val(candidates, candidate);
    return TRUE;
}

static gboolean choose_candidates(Table *table, int outcome, char **names, GArray *candidates,
                                  GError **error)
{
    for (char **name = names; name && *name; name++) {
        if (!add_candidate(table, *name, outcome, candidates, error))
            return FALSE;
    }
    for (int column = 0; !names && column < table_n_columns(table); column++) {
        const char *name = table_heading(table, column);
        if (column != outcome && *name && !add_candidate(table, name, outcome, candidates, error))
            return FALSE;
    }
    return TRUE;
}

static double read_cell(Table *table, PredictorColumn *candidate, gboolean is_named)
{
    int column = candidate->column;
    double value = is_named ? table_number(table, column) : table_number_or_text(table, column);
    if (is_named || !isnan(value)) {
        candidate->numbers++;
    } else if (!table_is_missing(table, column) && candidate->texts++ == 0) {
        candidate->text_line = table_line(table);
        candidate->text = g_strndup(table_text(table, column), 60);
    }
    return value;
}

static gboolean read_rows(Table *table, int outcome, GArray *candidates, gboolean are_named,
                          Observations *observations, GError **error)
{
    double row[OBSERVATION_PREDICTOR_LIMIT];
    while (table_next(table)) {
        double y = table_number(table, outcome);
        for (guint i = 0; i < candidates->len; i++)
            row[i] = read_cell(table, candidate_at(candidates, i), are_named);
        g_array_append_val(observations->y, y);
        g_array_append_vals(observations->x, row, candidates->len);
        if (observations->x->len + observations->y->len > OBSERVATION_VALUE_LIMIT)
            table_reject(table, -1, "past the limit of %d values", OBSERVATION_VALUE_LIMIT);
    }
    return table_finish(table, error);
}

/* Lists the numeric candidates in `kept`. A column of mostly numbers with some text has a typing
 * mistake. That is an error, since dropping the column would silently fit another model. */
static gboolean keep_numeric(const Table *table, const GArray *candidates,
                             Observations *observations, guint *kept, GError **error)
{
    for (guint i = 0; i < candidates->len; i++) {
        const PredictorColumn *candidate = candidate_at(candidates, i);
        const char *name = table_heading(table, candidate->column);
        if (candidate->texts && candidate->numbers > candidate->texts)
            return error_input(error,
                               "%s, line %ld, column '%s': '%s' is not a number (correct it, or "
                               "leave the column out of --predictors)",
                               table_name(table), candidate->text_line, name, candidate->text);
        if (candidate->texts || !candidate->numbers) {
            g_ptr_array_add(observations->warnings,
                            g_strdup_printf("'%s' is left out: it %s", name,
                                            candidate->texts ? "holds text" : "is empty"));
        } else {
            kept[observations->predictors->len] = i;
            g_ptr_array_add(observations->predictors, g_strdup(name));
        }
    }
    return observations->predictors->len ||
           error_input(error, "%s has no numbers to predict '%s' from", table_name(table),
                       observations->outcome);
}

static void keep_complete_rows(Observations *observations, size_t width, const guint *kept)
{
    double *x = (double *)(void *)observations->x->data;
    double *y = (double *)(void *)observations->y->data;
    size_t n = observations->predictors->len;
    size_t rows = observations->y->len;
    size_t complete = 0;
    for (size_t row = 0; row < rows; row++) {
        y[complete] = y[row];
        gboolean is_complete = !isnan(y[complete]);
        for (size_t i = 0; i < n; i++) {
            x[complete * n + i] = x[row * width + kept[i]];
            is_complete &= !isnan(x[complete * n + i]);
        }
        complete += is_complete;
    }
    g_array_set_size(observations->x, complete * n);
    g_array_set_size(observations->y, complete);
    observations->incomplete_rows = rows - complete;
    if (complete < rows)
        g_ptr_array_add(observations->warnings,
                        g_strdup_printf("left out for a missing value: %zu of %zu rows",
                                        rows - complete, rows));
}

Observations *observations_read(const char *path, TableOptions options, const char *outcome,
                                const char *predictors, GError **error)
{
    g_auto(GStrv) names = predictors ? g_strsplit(predictors, ",", -1) : NULL;
    g_autoptr(GPtrArray) expected = g_ptr_array_new();
    g_ptr_array_add(expected, (char *)outcome);
    for (char **name = names; name && *name; name++)
        g_ptr_array_add(expected, g_strstrip(*name));
    g_ptr_array_add(expected, NULL);
    options.columns = (const char *const *)expected->pdata;

    int outcome_column = 0;
    g_autoptr(Table) table = table_open(path, &options, error);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(PredictorColumn));
    g_array_set_clear_func(candidates, candidate_clear);
    if (!table || !table_require(table, outcome, &outcome_column, error) ||
        !choose_candidates(table, outcome_column, names, candidates, error))
        return NULL;

    g_autoptr(Observations) observations = g_new0(Observations, 1);
    observations->outcome = g_strdup(table_heading(table, outcome_column));
    observations->predictors = g_ptr_array_new_with_free_func(g_free);
    observations->warnings = g_ptr_array_new_with_free_func(g_free);
    observations->x = g_array_new(FALSE, FALSE, sizeof(double));
    observations->y = g_array_new(FALSE, FALSE, sizeof(double));
    guint kept[OBSERVATION_PREDICTOR_LIMIT] = {0};
    if (!read_rows(table, outcome_column, candidates, names != NULL, observations, error))
        return NULL;
    if (observations->y->len == 0) {
        error_input(error, "%s has no rows", table_name(table));
        return NULL;
    }
    if (!keep_numeric(table, candidates, observations, kept, error))
        return NULL;
    keep_complete_rows(observations, candidates->len, kept);
    return g_steal_pointer(&observations);
}

void observations_free(Observations *observations)
{
    g_free(observations->outcome);
    g_ptr_array_unref(observations->predictors);
    g_ptr_array_unref(observations->warnings);
    g_array_unref(observations->x);
    g_array_unref(observations->y);
    g_free(observations);
}
