#include "cli/views/summary_view.h"

#include <string.h>

#include "base/flag.h"
#include "base/hostlist.h"
#include "base/protocol/settings.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/views/phases_view.h"
#include "cli/views/regions_view.h"
#include "cli/views/workload_view.h"
#include "model/tariff.h"

char *summary_sparkline(const double *power_w, int n, double top_w)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    for (int i = 0; i < n; i++)
        top_w = MAX(top_w, power_w[i]);
    GString *line = g_string_new(NULL);
    for (int i = 0; top_w > 0 && i < n; i++)
        g_string_append(line, bars[(int)(MAX(0, power_w[i]) / top_w * 7 + 0.5)]);
    return g_string_free(line, FALSE);
}

static char *format_range(Energy energy)
{
    QuantityText low = quantity_format(energy.low_j, UNIT_J);
    QuantityText high = quantity_format(energy.high_j, UNIT_J);
    return strcmp(low.text, high.text) ? g_strdup_printf("%s to %s", low.text, high.text)
                                       : g_strdup("");
}

static char *format_mean(double value, double margin, Unit unit)
{
    return isnan(margin) ? g_strdup(quantity_format(value, unit).text)
                         : g_strdup_printf("%s ± %s", quantity_format(value, unit).text,
                                           quantity_format(margin, unit).text);
}

/* Of a summary, or of one of its groups of alike nodes. */
static void print_settings(const json_t *summary, const char *indent, FILE *stream)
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
        fprintf(stream, "%s%s\n", indent, printable);
    }
}

static void print_node_groups(const json_t *summary, FILE *stream)
{
    size_t i = 0;
    const json_t *group = NULL;
    json_array_foreach (json_object_get(summary, "node_groups"), i, group) {
        g_auto(GStrv) nodes = json_to_strv(json_object_get(group, "nodes"));
        g_autofree char *hosts = hostlist_compress(nodes);
        g_autofree char *line = g_strdup_printf(
            "%s: %s", hosts, json_get_string(group, "node_type", "of unknown type"));
        g_autofree char *printable = text_printable(line);
        fprintf(stream, "%s\n", printable);
        print_settings(group, "  ", stream);
    }
}

static void print_heading(const json_t *summary, const RunFigures *figures, FILE *stream)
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
    if (figures_have_failed(figures))
        g_string_append_printf(line, ", exit status %d", figures->exit_status);
    g_autofree char *printable = text_printable(line->str);
    fprintf(stream, "%s\n", printable);
    if (summary_nodes_are_alike(summary))
        print_settings(summary, "", stream);
    else
        print_node_groups(summary, stream);
    double held_back = json_get_number(json_object_get(summary, "budget"), "held_back");
    if (held_back >= 0.005)
        fprintf(stream, "held back by the cluster's power budget for %.0f%% of its time\n",
                100 * held_back);
    fputc('\n', stream);
}

/* The figures in the second column are all the job's. The node's are named as such beside them. */
static void print_headline(const json_t *summary, const RunFigures *figures, FILE *stream)
{
    Energy job = figures->total.job, node = figures->total.node;
    g_autofree char *energy =
        format_mean(job.value_j, figures_read_margin(summary, MEAN_JOB_ENERGY), UNIT_J);
    g_autofree char *time =
        format_mean(figures->time_s, figures_read_margin(summary, MEAN_TIME), UNIT_S);
    g_autofree char *range = format_range(job);
    g_autofree char *spark = summary_sparkline(figures->node_profile_w, figures->profile_length, 0);
    const char *whose = figures->n_nodes > 1 ? "nodes'" : "node's";
    gboolean is_shared = job.value_j < 0.995 * node.value_j;

    g_autoptr(TextGrid) grid = text_grid_new("lll");
    text_grid_cell(grid, "energy");
    text_grid_cell(grid, "%s", energy);
    text_grid_cell(grid, "%s%s%s", BASIS_NAMES[job.basis], *range ? ", " : "", range);
    if (is_shared) {
        text_grid_cell(grid, "%s", "");
        text_grid_cell(grid, "%s", "");
        text_grid_cell(grid, "the job's share of the %s %s", whose,
                       quantity_format(node.value_j, UNIT_J).text);
    }
    text_grid_cell(grid, "time");
    text_grid_cell(grid, "%s", time);
    if (isnan(figures->cpu_s))
        text_grid_cell(grid, "%s", "");
    else
        text_grid_cell(grid, "CPU time %s", quantity_format(figures->cpu_s, UNIT_S).text);
    text_grid_cell(grid, "power");
    text_grid_cell(grid, "%s", quantity_format(figures_job_power_w(figures), UNIT_W).text);
    text_grid_cell(grid, "the %s mean is %s, and peak %s", whose,
                   quantity_format(figures_node_power_w(figures), UNIT_W).text,
                   quantity_format(figures->node_peak_w, UNIT_W).text);
    text_grid_row(grid, "", "", spark);
    text_grid_cell(grid, "EDP");
    text_grid_cell(grid, "%s·s", quantity_format(figures_edp_j_s(figures), UNIT_J).text);
    text_grid_cell(grid, "%s", "");
    text_grid_print(grid, "  ", stream);
}

static void print_components(const RunFigures *figures, FILE *stream)
{
    double total_j = figures->total.job.value_j;
    g_autoptr(TextGrid) grid = text_grid_new("lrrlll");
    for (Component component = 0; component < N_COMPONENTS; component++) {
        Energy job = figures->components[component].job;
        if (!energy_is_known(job))
            continue;
        g_autofree char *range = format_range(job);
        text_grid_cell(grid, "%s", COMPONENT_NAMES[component]);
        text_grid_cell(grid, "%s", quantity_format(job.value_j, UNIT_J).text);
        text_grid_cell(grid, "%.0f%%", total_j > 0 ? 100 * job.value_j / total_j : 0);
        text_grid_cell(grid, "%s", BASIS_NAMES[job.basis]);
        text_grid_cell(grid, "%s", figures->components[component].source);
        text_grid_cell(grid, "%s", range);
    }
    fputc('\n', stream);
    text_grid_print(grid, "  ", stream);
}

void summary_print_flags(const json_t *flags, FILE *stream)
{
    const char *mark = text_wants_colour(stream) ? "\033[33m!\033[0m" : "!";
    for (size_t i = 0; i < json_array_size(flags); i++) {
        g_autofree char *message = text_printable(flag_message(json_array_get(flags, i)));
        fprintf(stream, "%s  %s %s\n", i == 0 ? "\n" : "", mark, message);
    }
}

void summary_print(const json_t *summary, gboolean is_brief, FILE *stream)
{
    RunFigures figures = figures_read(summary);
    print_heading(summary, &figures, stream);
    print_headline(summary, &figures, stream);
    print_components(&figures, stream);
    phases_print(summary, stream);
    workload_print(summary, stream);
    regions_print(summary, is_brief, stream);
    summary_print_flags(json_object_get(summary, "flags"), stream);
}

static const char *note_on(const json_t *summary, const RunFigures *figures)
{
    if (!figures->is_complete)
        return "incomplete";
    if (figures_have_failed(figures))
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
    RunFigures figures = figures_read(summary);
    text_grid_row(grid, json_get_string(summary, "id", ""),
                  quantity_format(figures.time_s, UNIT_S).text,
                  quantity_format(figures.total.job.value_j, UNIT_J).text,
                  BASIS_NAMES[figures.total.job.basis], note_on(summary, &figures),
                  json_get_string(summary, "tag", ""), command);
    return grid;
}

void summary_print_job_line(const json_t *summary, const RunFigures *figures, FILE *stream)
{
    const char *id = json_get_string(summary, "job_id", "");
    double energy_j = figures->total.job.value_j;
    int n_nodes = figures->n_nodes;
    fprintf(stream, "joulery: job %s used %s (%.3g kWh, %s) on ", id,
            quantity_format(energy_j, UNIT_J).text, energy_j / J_PER_KWH,
            BASIS_NAMES[figures->total.job.basis]);
    if (n_nodes > 0)
        fprintf(stream, "%d node%s", n_nodes, n_nodes > 1 ? "s" : "");
    else
        fputs(json_string_value(json_array_get(json_object_get(summary, "nodes"), 0)), stream);
    fprintf(stream, " in %s; see 'joulery show %s'\n",
            quantity_format(figures->time_s, UNIT_S).text, id);
}
