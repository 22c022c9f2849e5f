#include "cli/views/regions_view.h"

#include <math.h>

#include "base/quantity.h"
#include "base/text.h"
#include "runs/store/figures.h"

enum {
    BRIEF_ROWS = 8,
    FULL_ROWS = 40,
    NAME_WIDTH = 44,
    BAR_WIDTH = 24,
    LANE_WIDTH = 40,
};

static void add_quantity(TextGrid *grid, const json_t *object, const char *key, Unit unit)
{
    text_grid_cell(grid, "%s", quantity_format(json_get_number(object, key), unit).text);
}

/* The energy, with a mark where it was split by time, and its range. */
static gboolean add_energy(TextGrid *grid, const json_t *figures)
{
    const json_t *range = json_object_get(figures, "range_j");
    gboolean is_by_time = json_object_get(figures, "split") != NULL;
    text_grid_cell(grid, "%s%s", is_by_time ? "~" : "",
                   quantity_format(json_get_number(figures, "energy_j"), UNIT_J).text);
    if (!range) {
        text_grid_cell(grid, "%s", "");
        return is_by_time;
    }
    text_grid_cell(grid, "%s to %s",
                   quantity_format(json_number_value(json_array_get(range, 0)), UNIT_J).text,
                   quantity_format(json_number_value(json_array_get(range, 1)), UNIT_J).text);
    return is_by_time;
}

/* A long name keeps its function's start and its line. */
static void add_name(TextGrid *grid, const json_t *row)
{
    const char *name = json_get_string(row, "name", "");
    glong length = g_utf8_strlen(name, -1), tail = NAME_WIDTH / 3;
    if (length <= NAME_WIDTH)
        text_grid_cell(grid, "%s", name);
    else
        text_grid_cell(grid, "%.*s…%s",
                       (int)(g_utf8_offset_to_pointer(name, NAME_WIDTH - tail - 1) - name), name,
                       g_utf8_offset_to_pointer(name, length - tail));
}

static gboolean print_rows(const json_t *summary, size_t most, FILE *stream)
{
    const json_t *regions = json_object_get(summary, "regions");
    double total_j = figures_read(summary).total.job.value_j;
    gboolean has_teams = FALSE, has_marks = FALSE;
    for (size_t i = 0; i < most; i++)
        has_teams |= json_object_get(json_array_get(regions, i), "imbalance") != NULL;

    g_autoptr(TextGrid) grid = text_grid_new(has_teams ? "llrrrrrr" : "llrrrrr");
    text_grid_row(grid, "region", "kind", "calls", "time", "energy", "range", "share", "imbalance");
    for (size_t i = 0; i < MIN(json_array_size(regions), most); i++) {
        const json_t *row = json_array_get(regions, i);
        add_name(grid, row);
        text_grid_cell(grid, "%s",
                       json_object_get(row, "stage") ? "stage" : json_get_string(row, "kind", ""));
        text_grid_cell(grid, "%.0f", json_get_number(row, "calls"));
        add_quantity(grid, row, "time_s", UNIT_S);
        has_marks |= add_energy(grid, row);
        text_grid_cell(grid, "%.1f%%",
                       total_j > 0 ? 100 * json_get_number(row, "energy_j") / total_j : 0);
        if (json_object_get(row, "imbalance"))
            text_grid_cell(grid, "%.0f%%", 100 * json_get_number(row, "imbalance"));
        else if (has_teams)
            text_grid_cell(grid, "%s", "");
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
    if (json_array_size(regions) > most)
        fprintf(stream, "  and %zu more (see 'joulery show%s')\n", json_array_size(regions) - most,
                most == BRIEF_ROWS ? " last" : " --json");
    return has_marks;
}

static double power_w(const json_t *figures)
{
    return json_get_number(figures, "energy_j") / MAX(json_get_number(figures, "time_s"), 1e-12);
}

static gboolean print_intervals(json_t *intervals, FILE *stream)
{
    double most_w = 1e-12;
    const char *name;
    json_t *figures;
    json_object_foreach (intervals, name, figures)
        most_w = MAX(most_w, power_w(figures));

    g_autoptr(TextGrid) grid = text_grid_new("lrrrrl");
    text_grid_row(grid, "interval", "time", "energy", "range", "power", "");
    gboolean has_marks = FALSE;
    json_object_foreach (intervals, name, figures) {
        text_grid_cell(grid, "%s", name);
        add_quantity(grid, figures, "time_s", UNIT_S);
        has_marks |= add_energy(grid, figures);
        text_grid_cell(grid, "%s", quantity_format(power_w(figures), UNIT_W).text);
        g_autoptr(GString) bar = g_string_new("");
        for (long i = 0; i < lround(BAR_WIDTH * power_w(figures) / most_w); i++)
            g_string_append(bar, "█");
        text_grid_cell(grid, "%s", bar->str);
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
    return has_marks;
}

static void print_ranks(const json_t *ranks, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("rrrrrrr");
    text_grid_row(grid, "rank", "compute", "waiting", "other MPI", "energy", "range", "in waiting");
    for (size_t i = 0; i < MIN(json_array_size(ranks), FULL_ROWS); i++) {
        const json_t *rank = json_array_get(ranks, i);
        text_grid_cell(grid, "%.0f", json_get_number(rank, "rank"));
        add_quantity(grid, rank, "compute_s", UNIT_S);
        add_quantity(grid, rank, "wait_s", UNIT_S);
        add_quantity(grid, rank, "other_mpi_s", UNIT_S);
        add_energy(grid, rank);
        add_quantity(grid, rank, "wait_energy_j", UNIT_J);
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
    if (json_array_size(ranks) > FULL_ROWS)
        fprintf(stream, "  and %zu more (see 'joulery show --json')\n",
                json_array_size(ranks) - FULL_ROWS);
}

static void add_lane(TextGrid *grid, const json_t *percents)
{
    static const char *const LEVELS[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t n = json_array_size(percents);
    g_autoptr(GString) lane = g_string_new("");
    for (size_t cell = 0; cell < LANE_WIDTH; cell++) {
        size_t from = cell * n / LANE_WIDTH, to = MAX((cell + 1) * n / LANE_WIDTH, from + 1);
        double percent = 0;
        for (size_t i = from; i < to; i++)
            percent += json_number_value(json_array_get(percents, i)) / (to - from);
        g_string_append(lane, LEVELS[(int)ceil(CLAMP(percent, 0, 100) * 8 / 100)]);
    }
    text_grid_cell(grid, "%s", lane->str);
}

static void print_timeline(const json_t *timeline, FILE *stream)
{
    g_autoptr(TextGrid) grid = text_grid_new("lll");
    text_grid_row(grid, "timeline", "", "its own part of the node, from start to end");
    size_t i;
    json_t *lane;
    json_array_foreach (timeline, i, lane) {
        add_name(grid, lane);
        text_grid_cell(grid, "%s", json_get_string(lane, "kind", ""));
        add_lane(grid, json_object_get(lane, "percent"));
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
}

void regions_print(const json_t *summary, gboolean is_brief, FILE *stream)
{
    const json_t *work = json_object_get(summary, "work");
    if (work)
        fprintf(stream, "\n  %.10g units of work, at %s and %s each\n",
                json_get_number(work, "units"),
                quantity_format(json_get_number(work, "energy_per_unit_j"), UNIT_J).text,
                quantity_format(json_get_number(work, "time_per_unit_s"), UNIT_S).text);
    const json_t *profile = json_object_get(summary, "profile");
    if (!profile)
        return;

    size_t i;
    json_t *finding;
    json_array_foreach (json_object_get(profile, "findings"), i, finding) {
        g_autofree char *text = text_printable(json_string_value(finding));
        fprintf(stream, "%s  %s\n", i ? "" : "\n", text);
    }
    gboolean has_marks = print_rows(summary, is_brief ? BRIEF_ROWS : FULL_ROWS, stream);
    if (!is_brief && json_object_size(json_object_get(profile, "intervals")) > 1)
        has_marks |= print_intervals(json_object_get(profile, "intervals"), stream);
    if (has_marks)
        fputs("  ~ split by time: the samples could not tell its power from that of the rest\n",
              stream);
    if (!is_brief && json_array_size(json_object_get(profile, "ranks")))
        print_ranks(json_object_get(profile, "ranks"), stream);
    if (!is_brief && json_array_size(json_object_get(profile, "timeline")))
        print_timeline(json_object_get(profile, "timeline"), stream);
}
