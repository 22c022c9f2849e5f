#include "cli/views/tuning_view.h"

#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/views/summary_view.h"

#define PLOT_WIDTH 64
#define PLOT_HEIGHT 7
#define MAX_ROWS 10
#define MAX_LEVELS 12

static const json_t *member(const json_t *object, const char *key)
{
    return json_object_get(object, key);
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_get_string(object, key, "");
}

static gboolean is(const json_t *object, const char *key)
{
    return json_is_true(member(object, key));
}

static gboolean is_guided_search(const json_t *search)
{
    return strcmp(text_of(search, "method"), "guided") == 0;
}

static QuantityText format(const json_t *object, const char *key, Unit unit)
{
    return quantity_format(json_get_number(object, key), unit);
}

static void print_titled(const TextGrid *grid, const char *title, FILE *stream)
{
    fprintf(stream, "\n%s\n", title);
    text_grid_print(grid, "  ", stream);
}

/* Appends a level's values, with their variables' names where the dimension's name does not
 * identify them. */
static void append_level(GString *line, json_t *level, const char *dimension, gboolean is_first)
{
    const char *name = NULL, *separator = "";
    const json_t *value = NULL;
    json_object_foreach (level, name, value) {
        gboolean is_named =
            strcmp(name, dimension) != 0 && (is_first || json_object_size(level) > 1);
        if (json_string_length(value) > 0) {
            g_string_append_printf(line, "%s%s%s%s", separator, is_named ? name : "",
                                   is_named ? "=" : "", json_string_value(value));
            separator = " ";
        }
    }
    g_string_append(line, *separator ? "" : "unset");
}

void tuning_print_space(const json_t *dimensions, const json_t *notes, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("ll");
    double size = 1;
    size_t i = 0;
    const json_t *each = NULL;
    json_array_foreach (dimensions, i, each) {
        const json_t *levels = member(each, "levels");
        g_autoptr(GString) line = g_string_new(NULL);
        for (size_t j = 0; j < MIN(json_array_size(levels), MAX_LEVELS); j++) {
            g_string_append(line, j ? " | " : "");
            append_level(line, json_array_get(levels, j), text_of(each, "name"),
                         !strchr(line->str, '='));
        }
        if (json_array_size(levels) > MAX_LEVELS)
            g_string_append_printf(line, " | and %zu more", json_array_size(levels) - MAX_LEVELS);
        text_grid_row(grid, text_of(each, "name"), line->str);
        size *= (double)json_array_size(levels);
    }
    fprintf(stream, "%.0f combinations of:\n", size);
    text_grid_print(grid, "  ", stream);
    json_array_foreach (notes, i, each)
        fprintf(stream, "Note: %s.\n", json_string_value(each));
}

static const char *mark_of(const json_t *point)
{
    return is(point, "is_best")      ? "B"
           : is(point, "is_default") ? "D"
           : is(point, "is_pareto")  ? "●"
                                     : "·";
}

/* Where points share a cell, the more notable one shows. */
static void print_plot(const json_t *points, FILE *stream)
{
    static const char ranking[] = " ·●DB";
    size_t n = json_array_size(points), width = MIN(2 * n - 1, PLOT_WIDTH), i = 0;
    double least_j = INFINITY, most_j = 0;
    const json_t *point = NULL;
    json_array_foreach (points, i, point) {
        least_j = fmin(least_j, json_get_number(point, "energy_j"));
        most_j = fmax(most_j, json_get_number(point, "energy_j"));
    }
    if (n < 3 || most_j <= least_j)
        return;
    const char *cells[PLOT_HEIGHT][PLOT_WIDTH] = {{NULL}};
    json_array_foreach (points, i, point) {
        long row = lround((PLOT_HEIGHT - 1) * (most_j - json_get_number(point, "energy_j")) /
                          (most_j - least_j));
        const char **cell = &cells[row][i * (width - 1) / (n - 1)];
        if (!*cell || strstr(ranking, *cell) < strstr(ranking, mark_of(point)))
            *cell = mark_of(point);
    }
    g_autoptr(TextGrid) grid = text_grid_new("rl");
    for (int row = 0; row < PLOT_HEIGHT; row++) {
        g_autoptr(GString) line = g_string_new("│");
        for (size_t column = 0; column < width; column++)
            g_string_append(line, cells[row][column] ? cells[row][column] : " ");
        text_grid_row(
            grid,
            row % (PLOT_HEIGHT - 1) ? "" : quantity_format(row ? least_j : most_j, UNIT_J).text,
            g_strchomp(line->str));
    }
    text_grid_cell(grid, "%s", "");
    text_grid_cell(grid, " %s to %s", format(json_array_get(points, 0), "time_s", UNIT_S).text,
                   format(json_array_get(points, n - 1), "time_s", UNIT_S).text);
    print_titled(grid,
                 "Energy, with the settings sorted by time (B best, D default, ● Pareto front)",
                 stream);
}

static void print_front(const json_t *points, gboolean is_guided, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrrrl");
    text_grid_row(grid, "", "time", "energy", "runs", "settings");
    size_t i = 0, n_shown = 0;
    gboolean is_outdone = FALSE;
    const json_t *point = NULL;
    json_array_foreach (points, i, point) {
        if (!is(point, "is_best") && !is(point, "is_default") &&
            !(is(point, "is_pareto") && n_shown++ < MAX_ROWS))
            continue;
        is_outdone |= is_guided && is(point, "is_best") && !is(point, "is_pareto");
        g_autofree char *runs = g_strdup_printf("%.0f", json_get_number(point, "runs"));
        text_grid_row(grid, mark_of(point), format(point, "time_s", UNIT_S).text,
                      format(point, "energy_j", UNIT_J).text, runs, text_of(point, "label"));
    }
    if (is_outdone)
        text_grid_row(grid, "", "", "", "",
                      "(a single run can be lucky, so like settings had a say in B)");
    if (n_shown > MAX_ROWS)
        text_grid_row(grid, "", "", "", "", "and more, in the report");
    if (i > 0)
        print_titled(grid, "The Pareto front of time and energy, with the best and the default",
                     stream);
}

/* The word "unset" is shown with its dimension's name. */
static void add_level(TextGrid *grid, const json_t *row, const char *key)
{
    gboolean is_bare = !strchr(text_of(row, key), '=');
    text_grid_cell(grid, "%s%s%s", is_bare ? text_of(row, "dimension") : "", is_bare ? " " : "",
                   text_of(row, key));
}

static void print_effects(const json_t *search, FILE *stream)
{
    const json_t *effects = member(search, "effects");
    g_autoptr(TextGrid) grid = text_grid_new("lrlll");
    text_grid_row(grid, "", "change", "95% interval", "", "against");
    for (size_t i = 0; i < MIN(json_array_size(effects), MAX_ROWS); i++) {
        const json_t *effect = json_array_get(effects, i), *range = member(effect, "range_percent");
        add_level(grid, effect, "level");
        text_grid_cell(grid, "%+.1f%%", json_get_number(effect, "change_percent"));
        text_grid_cell(grid, "%+.1f to %+.1f", json_number_value(json_array_get(range, 0)),
                       json_number_value(json_array_get(range, 1)));
        text_grid_cell(grid, "%s", is(effect, "stands_out") ? "" : "noise");
        text_grid_cell(grid, "%s", text_of(effect, "against"));
    }
    g_autofree char *title = g_strdup_printf(
        "Effects on %s%s", text_of(search, "minimize"),
        !is_guided_search(search) ? "" : ", around the settings that the search favoured");
    if (effects)
        print_titled(grid, title, stream);
}

static void print_frequent(const json_t *frequent, const char *side, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrl");
    size_t i = 0;
    const json_t *feature = NULL;
    json_array_foreach (member(frequent, side), i, feature) {
        add_level(grid, feature, "level");
        text_grid_cell(grid, "%.0f%%", json_get_number(feature, "percent"));
        text_grid_cell(grid, "(%.0f%% of all)", json_get_number(feature, "overall_percent"));
    }
    g_autofree char *title = g_strdup_printf("Most frequent in the %s 30%%", side);
    if (i > 0)
        print_titled(grid, title, stream);
}

static void print_scaling(const json_t *scaling, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("rrr");
    text_grid_row(grid, text_of(scaling, "dimension"), "best", "worst");
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (member(scaling, "rows"), i, row) {
        text_grid_cell(grid, "%s", text_of(row, "threads"));
        for (int side = 0; side < 2; side++) {
            double rate = json_get_number(row, side ? "worst" : "best");
            text_grid_cell(grid, rate < 100 ? "%.3g" : "%.0f", rate);
        }
    }
    g_autofree char *title =
        g_strdup_printf("Work for the energy, in %s", text_of(scaling, "unit"));
    if (i > 1)
        print_titled(grid, title, stream);
}

static void add_intervals(TextGrid *grid, const json_t *const profiles[2])
{
    g_autoptr(json_t) names = json_object();
    for (int side = 0; side < 2; side++)
        json_object_update(names, json_object_get(profiles[side], "intervals"));
    const char *name = NULL;
    const json_t *own = NULL;
    json_object_foreach (names, name, own) {
        text_grid_cell(grid, "%s", name);
        for (int side = 0; side < 2; side++) {
            own = member(member(profiles[side], "intervals"), name);
            double time_s = json_get_number(own, "time_s");
            if (time_s > 0)
                text_grid_cell(
                    grid, "%s%s for %s", member(own, "split") ? "~" : "",
                    quantity_format(json_get_number(own, "energy_j") / time_s, UNIT_W).text,
                    quantity_format(time_s, UNIT_S).text);
            else
                text_grid_cell(grid, "-");
        }
    }
}

static void add_miss_rates(TextGrid *grid, const json_t *const profiles[2])
{
    static const char *const rates[][2] = {{"l1_miss_rate", "L1 misses"},
                                           {"cache_miss_rate", "cache misses"},
                                           {"llc_miss_rate", "LLC load misses"},
                                           {"tlb_miss_rate", "TLB misses"}};
    const json_t *best = member(profiles[0], "counters"), *worst = member(profiles[1], "counters");
    if (!best || !worst)
        text_grid_row(grid, "cache misses", "not counted", "not counted");
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        if (!member(best, rates[i][0]) || !member(worst, rates[i][0]))
            continue;
        text_grid_cell(grid, "%s", rates[i][1]);
        text_grid_cell(grid, "%.1f%%", 100 * json_get_number(best, rates[i][0]));
        text_grid_cell(grid, "%.1f%%", 100 * json_get_number(worst, rates[i][0]));
    }
}

/* A profile at half its length, so that two fit side by side. Returns that length. */
static int thin(const json_t *powers, double *thinned_w, double *top_w)
{
    size_t length = MIN(json_array_size(powers), PROFILE_LENGTH);
    for (size_t i = 0; i < length; i += 2) {
        thinned_w[i / 2] = (json_number_value(json_array_get(powers, i)) +
                            json_number_value(json_array_get(powers, MIN(i + 1, length - 1)))) /
                           2;
        *top_w = fmax(*top_w, thinned_w[i / 2]);
    }
    return (int)(length + 1) / 2;
}

static void print_profiles(const json_t *best, const json_t *worst, FILE *stream)
{
    if (!worst || !json_is_object(best))
        return;
    const json_t *const profiles[] = {member(best, "profile"), member(worst, "profile")};
    double best_w[PROFILE_LENGTH], worst_w[PROFILE_LENGTH], top_w = 0;
    int n_best = thin(member(profiles[0], "power_w"), best_w, &top_w);
    int n_worst = thin(member(profiles[1], "power_w"), worst_w, &top_w);
    g_autofree char *best_line = summary_sparkline(best_w, n_best, top_w),
                    *worst_line = summary_sparkline(worst_w, n_worst, top_w);
    g_autoptr(TextGrid) grid = text_grid_new("lll");
    text_grid_row(grid, "", "best", "worst");
    text_grid_cell(grid, "power");
    for (int side = 0; side < 2; side++) {
        const json_t *point = side ? worst : best;
        text_grid_cell(
            grid, "%s for %s",
            quantity_format(json_get_number(point, "energy_j") / json_get_number(point, "time_s"),
                            UNIT_W)
                .text,
            format(point, "time_s", UNIT_S).text);
    }
    text_grid_row(grid, "the node's", best_line, worst_line);
    add_intervals(grid, profiles);
    add_miss_rates(grid, profiles);
    g_autofree char *label = text_printable(text_of(worst, "label"));
    g_autofree char *title = g_strdup_printf("The best beside the worst (%s)", label);
    print_titled(grid, title, stream);
    if (member(profiles[0], "intervals"))
        fputs("  Intervals are from a run with probes. ~ is a power that the samples could not "
              "single out.\n",
              stream);
}

static void print_failures(const json_t *trials, FILE *stream)
{
    g_autoptr(json_t) counts = json_object();
    size_t i = 0;
    const json_t *each = NULL;
    json_array_foreach (trials, i, each) {
        if (!is(each, "ok"))
            json_object_set_new(counts, text_of(each, "reason"),
                                json_real(json_get_number(counts, text_of(each, "reason")) + 1));
    }
    g_autoptr(TextGrid) grid = text_grid_new("rl");
    const char *reason = NULL;
    json_object_foreach (counts, reason, each) {
        text_grid_cell(grid, "%.0f ×", json_number_value(each));
        text_grid_cell(grid, "%s", reason);
    }
    if (json_object_size(counts) > 0)
        print_titled(grid, "Trials that cannot win", stream);
}

void tuning_print(const json_t *search, FILE *stream)
{
    const json_t *best = member(search, "best"), *trials = member(search, "trials");
    gboolean colour = text_wants_colour(stream);
    fprintf(stream, "\nSearch %s: %zu trials among %.0f combinations%s%s\n", text_of(search, "id"),
            json_array_size(trials), json_get_number(search, "size"),
            member(search, "basis") ? "; energy " : "", text_of(search, "basis"));
    print_plot(member(search, "points"), stream);
    print_front(member(search, "points"), is_guided_search(search), stream);
    print_effects(search, stream);
    print_frequent(member(search, "frequent"), "best", stream);
    print_frequent(member(search, "frequent"), "worst", stream);
    print_scaling(member(search, "scaling"), stream);
    print_profiles(best, member(search, "worst"), stream);
    print_failures(trials, stream);
    summary_print_flags(member(search, "flags"), stream);

    fputc('\n', stream);
    if (member(search, "build"))
        fprintf(stream, "  %s\n", text_of(search, "build"));
    if (member(search, "line"))
        fprintf(stream, "  %s%s%s\n\n", colour ? "\033[1m" : "", text_of(search, "line"),
                colour ? "\033[0m" : "");
    fprintf(stream, "%s\n", text_of(search, "sentence"));
    if (!is(search, "complete"))
        fputs("The same command resumes it.\n", stream);
    fprintf(stream, "For the plots: joulery report search:%s\n", text_of(search, "id"));
}
