#include "cli/views/summary_view.h"

#include <string.h>

#include "base/hostlist.h"
#include "base/protocol/settings.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/views/phases_view.h"
#include "cli/views/regions_view.h"
#include "cli/views/workload_view.h"
#include "model/tariff.h"

static QuantityText format_member(const json_t *object, const char *key, Unit unit)
{
    return quantity_format(json_get_number(object, key), unit);
}

static double element(const json_t *array, size_t index)
{
    return json_number_value(json_array_get(array, index));
}

char *summary_sparkline(const json_t *profile, double top_w)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    for (size_t i = 0; i < json_array_size(profile); i++)
        top_w = MAX(top_w, element(profile, i));
    GString *line = g_string_new(NULL);
    for (size_t i = 0; top_w > 0 && i < json_array_size(profile); i++)
        g_string_append(line, bars[(int)(MAX(0, element(profile, i)) / top_w * 7 + 0.5)]);
    return g_string_free(line, FALSE);
}

/* The range of the job's share, which is that of the whole in proportion. */
static char *format_range(const json_t *figure)
{
    const json_t *range = json_object_get(figure, "range_j");
    double energy_j = json_get_number(figure, "energy_j");
    if (!range || energy_j <= 0)
        return g_strdup("");
    double share = json_get_number(figure, "job_energy_j") / energy_j;
    QuantityText low = quantity_format(element(range, 0) * share, UNIT_J);
    QuantityText high = quantity_format(element(range, 1) * share, UNIT_J);
    return strcmp(low.text, high.text) ? g_strdup_printf("%s to %s", low.text, high.text)
                                       : g_strdup("");
}

static char *format_mean(const json_t *summary, const char *key, Unit unit)
{
    const json_t *interval = json_object_get(json_object_get(summary, "ci95"), key);
    double margin = (element(interval, 1) - element(interval, 0)) / 2;
    return g_strdup_printf("%s%s%s", format_member(summary, key, unit).text, interval ? " ± " : "",
                           interval ? quantity_format(margin, unit).text : "");
}

static void print_settings(const json_t *summary, FILE *stream)
{
    const json_t *policy = json_object_get(summary, "policy");
    for (Control control = 0; control < N_CONTROLS; control++) {
        const json_t *setting =
            json_object_get(json_object_get(summary, "settings"), CONTROLS[control].key);
        if (!setting)
            continue;
        double requested = control_from_json(json_object_get(setting, "requested"));
        double effective = control_from_json(json_object_get(setting, "effective"));
        g_autoptr(GString) line = g_string_new(NULL);
        g_string_printf(line, "%s %s", CONTROLS[control].name,
                        control_format(control, effective).text);
        if (effective != requested)
            g_string_append_printf(line, " (%s was asked for)",
                                   control_format(control, requested).text);
        if (control_named(json_get_string(policy, "control", "")) == control)
            g_string_append_printf(line, ", by %s: %s", json_get_string(policy, "name", ""),
                                   json_get_string(policy, "reason", ""));
        g_autofree char *printable = text_printable(line->str);
        fprintf(stream, "%s\n", printable);
    }
}

static void print_heading(const json_t *summary, FILE *stream)
{
    g_autofree char *command = summary_command_line(summary, 76);
    gboolean colour = text_wants_colour(stream);
    fprintf(stream, "\n%s%s%s\n", colour ? "\033[1m" : "", command, colour ? "\033[0m" : "");

    g_autoptr(GString) line = g_string_new(NULL);
    g_auto(GStrv) nodes = json_to_strv(json_object_get(summary, "nodes"));
    g_autofree char *hosts = hostlist_compress(nodes);
    size_t n_runs = json_array_size(json_object_get(summary, "runs"));
    if (n_runs > 1)
        g_string_printf(line, "mean of %zu runs with 95%% confidence intervals, on %s", n_runs,
                        hosts);
    else
        g_string_printf(line, "run %s on %s", json_get_string(summary, "id", ""), hosts);
    if (json_object_get(summary, "user"))
        g_string_append_printf(line, ", job %s of %s", json_get_string(summary, "job_id", ""),
                               json_get_string(summary, "user", ""));
    if (json_object_get(summary, "tag"))
        g_string_append_printf(line, ", tagged %s", json_get_string(summary, "tag", ""));
    if (json_get_number(summary, "exit_status") != 0)
        g_string_append_printf(line, ", exit status %.0f", json_get_number(summary, "exit_status"));
    g_autofree char *printable = text_printable(line->str);
    fprintf(stream, "%s\n", printable);
    print_settings(summary, stream);
    double held_back = json_get_number(json_object_get(summary, "budget"), "held_back");
    if (held_back >= 0.005)
        fprintf(stream, "held back by the cluster's power budget for %.0f%% of its time\n",
                100 * held_back);
    fputc('\n', stream);
}

static void print_headline(const json_t *summary, FILE *stream)
{
    g_autofree char *energy = format_mean(summary, "job_energy_j", UNIT_J);
    g_autofree char *time = format_mean(summary, "time_s", UNIT_S);
    g_autofree char *range = format_range(summary);
    g_autofree char *spark = summary_sparkline(json_object_get(summary, "profile_w"), 0);
    const char *whose =
        json_array_size(json_object_get(summary, "nodes")) > 1 ? "nodes'" : "node's";
    double energy_j = json_get_number(summary, "energy_j");
    gboolean is_shared = json_get_number(summary, "job_energy_j") < 0.995 * energy_j;

    g_autoptr(TextGrid) grid = text_grid_new("lll");
    text_grid_cell(grid, "energy");
    text_grid_cell(grid, "%s", energy);
    text_grid_cell(grid, "%s%s%s", json_get_string(summary, "basis", ""), *range ? ", " : "",
                   range);
    if (is_shared) {
        text_grid_cell(grid, "%s", "");
        text_grid_cell(grid, "%s", "");
        text_grid_cell(grid, "the job's share of the %s %s", whose,
                       quantity_format(energy_j, UNIT_J).text);
    }
    text_grid_cell(grid, "time");
    text_grid_cell(grid, "%s", time);
    text_grid_cell(grid, "%s%s", json_object_get(summary, "cpu_s") ? "CPU time " : "",
                   json_object_get(summary, "cpu_s") ? format_member(summary, "cpu_s", UNIT_S).text
                                                     : "");
    text_grid_cell(grid, "power");
    text_grid_cell(grid, "%s", format_member(summary, "mean_power_w", UNIT_W).text);
    text_grid_cell(grid, "the %s mean; peak %s", whose,
                   format_member(summary, "peak_power_w", UNIT_W).text);
    text_grid_row(grid, "", "", spark);
    text_grid_cell(grid, "EDP");
    text_grid_cell(grid, "%s·s", format_member(summary, "edp_j_s", UNIT_J).text);
    text_grid_cell(grid, "%s", "");
    text_grid_print(grid, "  ", stream);
}

static void print_components(const json_t *summary, FILE *stream)
{
    double job_j = json_get_number(summary, "job_energy_j");
    g_autoptr(TextGrid) grid = text_grid_new("lrrlll");
    const char *name = NULL;
    const json_t *component = NULL;
    json_object_foreach (json_object_get(summary, "components"), name, component) {
        g_autofree char *range = format_range(component);
        text_grid_cell(grid, "%s", name);
        text_grid_cell(grid, "%s", format_member(component, "job_energy_j", UNIT_J).text);
        text_grid_cell(grid, "%.0f%%",
                       job_j > 0 ? 100 * json_get_number(component, "job_energy_j") / job_j : 0);
        text_grid_cell(grid, "%s", json_get_string(component, "basis", ""));
        text_grid_cell(grid, "%s", json_get_string(component, "source", ""));
        text_grid_cell(grid, "%s", range);
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
}

void summary_print_flags(const json_t *flags, FILE *stream)
{
    const char *mark = text_wants_colour(stream) ? "\033[33m!\033[0m" : "!";
    for (size_t i = 0; i < json_array_size(flags); i++) {
        g_autofree char *message =
            text_printable(json_get_string(json_array_get(flags, i), "message", ""));
        fprintf(stream, "%s  %s %s\n", i == 0 ? "\n" : "", mark, message);
    }
}

void summary_print(const json_t *summary, gboolean is_brief, FILE *stream)
{
    print_heading(summary, stream);
    print_headline(summary, stream);
    print_components(summary, stream);
    phases_print(summary, stream);
    workload_print(summary, stream);
    regions_print(summary, is_brief, stream);
    summary_print_flags(json_object_get(summary, "flags"), stream);
}

static const char *note_on(const json_t *summary)
{
    if (!json_is_true(json_object_get(summary, "complete")))
        return "incomplete";
    if (json_get_number(summary, "exit_status") != 0)
        return "failed";
    return json_array_size(json_object_get(summary, "flags")) > 0 ? "flagged" : "";
}

TextGrid *summary_add_to_list(TextGrid *grid, const json_t *summary)
{
    if (!grid) {
        grid = text_grid_new("lrrllll");
        text_grid_row(grid, "RUN", "TIME", "ENERGY", "BASIS", "NOTE", "TAG", "COMMAND");
    }
    g_autofree char *command = summary_command_line(summary, 48);
    text_grid_row(
        grid, json_get_string(summary, "id", ""), format_member(summary, "time_s", UNIT_S).text,
        format_member(summary, "job_energy_j", UNIT_J).text, json_get_string(summary, "basis", ""),
        note_on(summary), json_get_string(summary, "tag", ""), command);
    return grid;
}

void summary_print_job_line(const json_t *summary, int n_nodes, FILE *stream)
{
    const char *id = json_get_string(summary, "job_id", "");
    double energy_j = json_get_number(summary, "job_energy_j");
    fprintf(stream, "joulery: job %s used %s (%.3g kWh, %s) on ", id,
            quantity_format(energy_j, UNIT_J).text, energy_j / J_PER_KWH,
            json_get_string(summary, "basis", ""));
    if (n_nodes > 0)
        fprintf(stream, "%d node%s", n_nodes, n_nodes > 1 ? "s" : "");
    else
        fputs(json_string_value(json_array_get(json_object_get(summary, "nodes"), 0)), stream);
    fprintf(stream, " in %s; see 'joulery show %s'\n",
            format_member(summary, "time_s", UNIT_S).text, id);
}
