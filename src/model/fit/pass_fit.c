#include "model/fit/pass_fit.h"

#include <math.h>
#include <string.h>

#include "model/fit/nnls.h"
#include "model/fit/pass_time.h"

#define SAME_SETTING 0.015 /* measured clocks wander by this much */
#define MOST_FOLDS 20

enum {
    BASE,
    LINEAR,
    CUBIC,
    N_CORE_TERMS,
    N_TERMS = N_CORE_TERMS + PASS_N_LEVELS,
};

static gboolean is_usable(const PassPoint *point)
{
    return point->nodes >= 1 && point->time_s > 0;
}

static gboolean is_same(double setting, double other)
{
    return fabs(setting - other) <= SAME_SETTING * MAX(setting, other);
}

static void add_run(GArray *cells, const PassPoint *point, double setting, const double *access_j)
{
    PassCell *cell = NULL;
    for (guint i = 0; i < cells->len && !cell; i++) {
        PassCell *other = &g_array_index(cells, PassCell, i);
        setting = is_same(setting, other->setting) ? other->setting : setting;
        cell = other->setting == setting && other->nodes == point->nodes ? other : NULL;
    }
    if (!cell) {
        g_array_append_vals(cells, &(PassCell){.nodes = point->nodes, .setting = setting}, 1);
        cell = &g_array_index(cells, PassCell, cells->len - 1);
    }
    cell->time_s += (point->time_s - cell->time_s) / ++cell->n_runs;
    if (point->power_w > 0)
        cell->power_w += (point->power_w - cell->power_w) / ++cell->n_metered;
    for (int level = 0; access_j && level < PASS_N_LEVELS; level++) {
        double access_w = access_j[level] * point->accesses[level] / point->time_s;
        cell->access_w[level] += (access_w - cell->access_w[level]) / cell->n_runs;
    }
}

/* Groups the runs that vary one control (clock or cap) and leave the other at its highest. No cap,
 * or a cap above the highest power drawn, counts as a cap at that power. */
static GArray *gather(const PassPoint *points, size_t n, gboolean is_by_cap, const double *access_j)
{
    double top_mhz = 0, top_w = 0, top_cap_w = 0;
    gboolean has_free_clock = FALSE;
    for (const PassPoint *point = points; point < points + n; point++) {
        if (!is_usable(point))
            continue;
        has_free_clock |= !(point->mhz > 0);
        top_mhz = fmax(top_mhz, point->mhz);
        top_w = fmax(top_w, point->power_w);
        top_cap_w = fmax(top_cap_w, point->cap_w > 0 ? point->cap_w : INFINITY);
    }
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(PassCell));
    for (const PassPoint *point = points; point < points + n; point++) {
        double cap_w = point->cap_w > 0 ? point->cap_w : INFINITY;
        double setting = is_by_cap ? fmin(cap_w, top_w > 0 ? top_w : INFINITY) : point->mhz / 1e3;
        gboolean is_other_high =
            is_by_cap ? !(point->mhz > 0) || (!has_free_clock && is_same(point->mhz, top_mhz))
                      : cap_w == top_cap_w;
        /* A run with no stated clock is used only if no run states one. */
        if (is_usable(point) && is_other_high && isfinite(setting) && (setting > 0 || top_mhz == 0))
            add_run(cells, point, setting > 0 ? setting : 0, access_j);
    }
    return cells;
}

/* Counts runs, sizes and settings. Several settings count only if some size ran at two of them;
 * otherwise their effect cannot be separated from that of the size. */
static PassFit count(const GArray *array, gboolean is_by_cap)
{
    const PassCell *cells = (PassCell *)array->data;
    PassFit fit = {.is_by_cap = is_by_cap};
    for (guint i = 0; i < array->len; i++) {
        gboolean is_new_size = TRUE, is_new_setting = TRUE;
        for (guint k = 0; k < i; k++) {
            is_new_size &= cells[k].nodes != cells[i].nodes;
            is_new_setting &= cells[k].setting != cells[i].setting;
        }
        fit.n_runs += cells[i].n_runs;
        fit.n_sizes += is_new_size;
        fit.n_settings += is_new_setting;
    }
    fit.n_settings = (int)array->len > fit.n_sizes ? fit.n_settings : MIN(fit.n_settings, 1);
    return fit;
}

static GArray *cells_of(const PassPoint *points, size_t n, const double *access_j,
                        gboolean *is_by_cap)
{
    g_autoptr(GArray) by_clock = gather(points, n, FALSE, access_j);
    g_autoptr(GArray) by_cap = gather(points, n, TRUE, NULL);
    PassFit clocks = count(by_clock, FALSE), caps = count(by_cap, TRUE);
    *is_by_cap = caps.n_settings > 1 || clocks.n_settings > 1 ? caps.n_settings > clocks.n_settings
                                                              : caps.n_runs > clocks.n_runs;
    GArray *cells = g_array_ref(*is_by_cap ? by_cap : by_clock);
    if ((*is_by_cap ? caps : clocks).n_settings > 1)
        return cells;
    double top = 0;
    for (guint i = 0; i < cells->len; i++)
        top = MAX(top, g_array_index(cells, PassCell, i).setting);
    for (guint i = cells->len; i-- > 0;) {
        if (g_array_index(cells, PassCell, i).setting < top)
            g_array_remove_index(cells, i);
    }
    return cells;
}

typedef struct {
    double terms[N_TERMS];
    double target_w, power_w; /* what the terms must add up to, and what its error is relative to */
} PowerRow;

static PowerRow power_row(double ghz, double target_w, double power_w)
{
    return (PowerRow){{[BASE] = 1, [LINEAR] = ghz, [CUBIC] = ghz * ghz * ghz}, target_w, power_w};
}

/* The problem of fitting relative errors in power with the terms in `set`, a mask of the first
 * `n_terms`. The other columns are zero. `x` and `y` have room for every row. */
static LinearProblem power_problem(const GArray *array, int n_terms, unsigned set, double *x,
                                   double *y)
{
    const PowerRow *rows = (PowerRow *)array->data;
    for (size_t i = 0; i < array->len; i++) {
        y[i] = rows[i].target_w / rows[i].power_w;
        for (int term = 0; term < n_terms; term++)
            x[i * n_terms + term] = set >> term & 1 ? rows[i].terms[term] / rows[i].power_w : 0;
    }
    return (LinearProblem){.rows = array->len, .columns = n_terms, .x = x, .y = y};
}

/* Fits non-negative coefficients to at most `most` of the first `n_terms` terms. Where the rows
 * cannot tell that many apart, as with two clocks and three core terms, each choice of terms is
 * fitted. In a tie the earlier terms win: between two clocks, a straight line errs high. */
static void fit_terms(const GArray *rows, int n_terms, int most, double *coefficients)
{
    g_autofree double *x = g_new(double, (size_t)n_terms * rows->len);
    g_autofree double *y = g_new(double, rows->len);
    unsigned all = (1U << n_terms) - 1;
    LinearProblem problem = power_problem(rows, n_terms, all, x, y);
    g_autoptr(LinearFit) unbounded = least_squares(&problem);
    double least = INFINITY, trial[N_TERMS];
    for (unsigned set = 1; set <= all; set++) {
        if (__builtin_popcount(set) != MIN(most, (int)unbounded->rank))
            continue;
        problem = power_problem(rows, n_terms, set, x, y);
        double residual_squares = nnls_fit(&problem, trial);
        if (residual_squares < least - 1e-12) {
            least = residual_squares;
            memcpy(coefficients, trial, n_terms * sizeof *trial);
        }
    }
}

void pass_fit_access_j(const PassPoint *points, size_t n, double access_j[PASS_N_LEVELS])
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(PowerRow));
    for (const PassPoint *point = points; point < points + n; point++) {
        PowerRow row = power_row(point->mhz / 1e3, point->power_w, point->power_w);
        double n_accesses = 0;
        for (int level = 0; level < PASS_N_LEVELS; level++) {
            row.terms[N_CORE_TERMS + level] = point->accesses[level] / point->time_s;
            n_accesses += point->accesses[level];
        }
        if (is_usable(point) && point->mhz > 0 && point->power_w > 0 && n_accesses > 0)
            g_array_append_val(rows, row);
    }
    double coefficients[N_TERMS] = {0};
    if (rows->len >= 2 * N_TERMS)
        fit_terms(rows, N_TERMS, N_TERMS, coefficients);
    for (int level = 0; level < PASS_N_LEVELS; level++)
        access_j[level] = coefficients[N_CORE_TERMS + level];
}

/* The accesses take their part of the power, and the cores' terms are fitted to the rest. */
static void fit_power(const GArray *array, Response *response)
{
    const PassCell *cells = (PassCell *)array->data;
    for (guint i = 0; i < array->len; i++) {
        for (int level = 0; level < PASS_N_LEVELS; level++)
            response->access_w[level] += cells[i].access_w[level] / array->len *
                                         response_slowdown(response, cells[i].setting);
    }
    g_autoptr(GArray) metered = g_array_new(FALSE, FALSE, sizeof(PassCell));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(PowerRow));
    for (const PassCell *cell = cells; cell < cells + array->len; cell++) {
        PowerRow row =
            power_row(cell->setting, cell->power_w - response_power_w(response, cell->setting),
                      cell->power_w);
        if (cell->n_metered > 0) {
            g_array_append_val(metered, *cell);
            g_array_append_val(rows, row);
        }
    }
    double coefficients[N_CORE_TERMS] = {0};
    int n_clocks = count(metered, FALSE).n_settings;
    if (n_clocks > 1)
        fit_terms(rows, N_CORE_TERMS, n_clocks, coefficients);
    response->base_w = coefficients[BASE];
    response->linear_w = coefficients[LINEAR];
    response->cubic_w = coefficients[CUBIC];
}

static PassFit fit_cells(const GArray *cells, gboolean is_by_cap)
{
    PassFit fit = count(cells, is_by_cap);
    if (cells->len > 0)
        pass_time_fit((PassCell *)cells->data, (int)cells->len, &fit);
    if (fit.n_settings > 1 && is_by_cap)
        fit.model.response.linear_w = 1;
    else if (fit.n_settings > 1)
        fit_power(cells, &fit.model.response);
    return fit;
}

PassFit pass_fit(const PassPoint *points, size_t n, const double *access_j)
{
    gboolean is_by_cap = FALSE;
    g_autoptr(GArray) cells = cells_of(points, n, access_j, &is_by_cap);
    return fit_cells(cells, is_by_cap);
}

PassError pass_fit_held_out(const PassPoint *points, size_t n, const double *access_j)
{
    gboolean is_by_cap = FALSE;
    g_autoptr(GArray) array = cells_of(points, n, access_j, &is_by_cap);
    const PassCell *cells = (PassCell *)array->data;
    PassFit whole = count(array, is_by_cap);
    PassError sum = {0}, n_tried = {0};
    for (guint fold = 0; fold < MIN(array->len, MOST_FOLDS); fold++) {
        g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(PassCell));
        for (guint i = 0; i < array->len; i++) {
            if (i % MOST_FOLDS != fold)
                g_array_append_val(others, cells[i]);
        }
        PassFit fit = fit_cells(others, is_by_cap);
        if (fit.n_sizes < MIN(whole.n_sizes, 2) || fit.n_settings < MIN(whole.n_settings, 2))
            continue;
        const Response *response = &fit.model.response;
        for (guint i = fold; i < array->len; i += MOST_FOLDS) {
            sum.time += fabs(pass_time_s(&fit.model, &cells[i]) / cells[i].time_s - 1);
            n_tried.time++;
            if (!is_by_cap && cells[i].n_metered > 0 && response_has_power(response)) {
                sum.power +=
                    fabs(response_power_w(response, cells[i].setting) / cells[i].power_w - 1);
                n_tried.power++;
            }
        }
    }
    return (PassError){sum.time / n_tried.time, sum.power / n_tried.power};
}
