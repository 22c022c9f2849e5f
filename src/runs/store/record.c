#include "runs/store/record.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/quantity.h"
#include "meter/breakdown.h"
#include "runs/store/trace.h"

/* Sensors are calibrated apart, so a smaller excess over the container is not worth a flag. */
#define SHORTFALL_TOLERANCE 0.005

static Energy energy_of(const Total *total)
{
    if (!total->is_known)
        return ENERGY_ABSENT;
    return (Energy){.value_j = total->energy_uj / 1e6,
                    .low_j = total->low_uj / 1e6,
                    .high_j = total->high_uj / 1e6,
                    .basis = basis_named(total_basis(total))};
}

static Total read_channel_total(const json_t *channel)
{
    Energy energy = energy_read(channel);
    if (!energy_is_known(energy))
        return (Total){0};
    return (Total){.is_known = TRUE,
                   .energy_uj = 1e6 * energy.value_j,
                   .estimated_uj = 1e6 * json_get_number(channel, "estimated_j"),
                   .low_uj = 1e6 * energy.low_j,
                   .high_uj = 1e6 * energy.high_j};
}

json_t *record_new(const char *node, char *const *command, gint64 unix_us)
{
    return json_pack("{si sn so so sI sb s[]}", "format", RUN_FORMAT, "id", "node", json_text(node),
                     "command", json_texts(command), "start_unix_us", (json_int_t)unix_us,
                     "complete", FALSE, "flags");
}

gboolean record_lists_rank(const json_t *record, int rank)
{
    const json_t *ranks = json_object_get(json_object_get(record, "launch"), "ranks");
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        if (json_integer_value(json_array_get(ranks, i)) == rank)
            return TRUE;
    }
    return FALSE;
}

char *record_channel_column(const Channel *channel)
{
    return g_strconcat(channel->name, "_uj", NULL);
}

char *record_job_column(Component component)
{
    return g_strconcat("job_", COMPONENT_NAMES[component], "_uj", NULL);
}

json_t *record_describe_channel(const GArray *channels, guint index)
{
    const Channel *channel = channel_at(channels, index);
    return json_pack("{ss ss so so* ss ss ss* ss* so* so*}", "name", channel->name, "source",
                     channel->source, "part", json_text(channel->part), "label",
                     json_text(channel->label), "component", COMPONENT_NAMES[channel->component],
                     "role", ROLE_NAMES[channel->role], "within",
                     channel->parent < 0 ? NULL : channel_at(channels, channel->parent)->name,
                     "basis", channel->is_estimate ? "estimated" : "measured", "denied",
                     json_text(channel->denied), "remedy", json_text(channel->remedy));
}

static int index_in(const char *const *names, const char *name)
{
    int index = 0;
    while (names[index + 1] && strcmp(names[index], name) != 0)
        index++;
    return index;
}

GArray *record_channels(const json_t *record)
{
    const json_t *list = json_object_get(record, "channels");
    GArray *channels = channels_new();
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach (list, i, entry) {
        Channel channel = {
            .name = g_intern_string(json_get_string(entry, "name", "")),
            .source = g_intern_string(json_get_string(entry, "source", "")),
            .part = g_intern_string(json_get_string(entry, "part", "")),
            .label = g_intern_string(json_get_string(entry, "label", NULL)),
            .is_estimate = strcmp(json_get_string(entry, "source", ""), "model") == 0,
            .component = index_in(COMPONENT_NAMES, json_get_string(entry, "component", "")),
            .role = index_in(ROLE_NAMES, json_get_string(entry, "role", "")),
            .doubles = -1,
        };
        g_array_append_val(channels, channel);
        g_hash_table_insert(numbers, (gpointer)channel.name, GINT_TO_POINTER(i + 1));
    }
    json_array_foreach (list, i, entry) {
        const char *within = json_get_string(entry, "within", "/");
        int parent = GPOINTER_TO_INT(g_hash_table_lookup(numbers, within)) - 1;
        /* A damaged record must not make a channel its own ancestor. */
        for (int up = parent; up >= 0;
             up = (size_t)up < i ? channel_at(channels, up)->parent : -1) {
            if ((size_t)up == i)
                parent = -1;
        }
        channel_at(channels, i)->parent = parent;
    }
    return channels;
}

static json_t *describe_channels(const GArray *channels, const Total *totals)
{
    json_t *list = json_array();
    for (guint i = 0; i < channels->len; i++) {
        if (!channel_is_traced(channel_at(channels, i)))
            continue;
        json_t *entry = record_describe_channel(channels, i);
        if (totals[i].is_known) {
            energy_write(energy_of(&totals[i]), entry);
            json_object_set_new(entry, "estimated_j",
                                json_real(round(totals[i].estimated_uj) / 1e6));
        }
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *sources_of(const GArray *channels, const Total *totals, Component component)
{
    g_autoptr(json_t) names = json_object();
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        const Total *total = &totals[i];
        if (!channel_is_added(channel) || channel->component != component || !total->is_known)
            continue;
        if (channel->is_estimate || strcmp(total_basis(total), "estimated") != 0)
            json_object_set(names, channel->is_calibrated ? "calibration" : channel->source,
                            json_true());
        if (!channel->is_estimate && total->estimated_uj > total->energy_uj / 100)
            json_object_set(names, "model", json_true());
    }
    return json_join_keys(names, "+");
}

void record_set_figures(json_t *record, const Total *totals, Accumulator *accumulator)
{
    const GArray *channels = accumulator->channels;
    Breakdown breakdown = breakdown_of(channels, totals);
    RunFigures figures = figures_read(record);
    for (Component component = 0; component < N_COMPONENTS; component++) {
        Energy node = energy_of(&breakdown.components[component]);
        g_autoptr(json_t) source = sources_of(channels, totals, component);
        figures.components[component] = energy_figures_new(
            node, node.value_j * accumulator_job_fraction(accumulator, component),
            json_string_value(source));
    }
    figures.total = energy_figures_new(energy_of(&breakdown.machine), NAN, "");
    figures_sum_components(&figures);
    figures.time_s = ns_to_s(accumulator->latest.time_ns);
    figures.node_peak_w = accumulator_peak_w(accumulator);
    figures.profile_length =
        accumulator_profile(accumulator, figures.node_profile_w, PROFILE_LENGTH);
    figures_write(&figures, record);
    json_object_set_new(record, "channels", describe_channels(channels, totals));

    json_t *flags = json_object_get(record, "flags");
    if (breakdown.shortfall_uj > SHORTFALL_TOLERANCE * breakdown.machine.energy_uj &&
        !flag_is_set(flags, FLAG_SHORTFALL))
        flag_add(flags, FLAG_SHORTFALL,
                 "the whole-node figure is %s less than the parts within it, so it is not used",
                 quantity_format(breakdown.shortfall_uj / 1e6, UNIT_J).text);
}

static double cell(const int64_t *row, int column)
{
    return column < 0 || row[column] == TRACE_ABSENT ? 0 : (double)row[column];
}

/* Returns the latest CPU time in it, or NAN. */
static double replay_trace(TraceReader *trace, Accumulator *accumulator)
{
    const GArray *channels = accumulator->channels;
    g_autofree int *columns = g_new(int, channels->len);
    for (guint i = 0; i < channels->len; i++) {
        g_autofree char *name = record_channel_column(channel_at(channels, i));
        columns[i] = trace_reader_find(trace, name);
    }
    int job_columns[N_COMPONENTS];
    for (Component component = 0; component < N_COMPONENTS; component++) {
        g_autofree char *name = record_job_column(component);
        job_columns[component] = trace_reader_find(trace, name);
    }

    int cpu_column = trace_reader_find(trace, CPU_TIME_COLUMN);
    double cpu_s = NAN;
    g_autofree double *totals_uj = g_new(double, channels->len);
    for (const int64_t *row; (row = trace_reader_next(trace));) {
        for (guint i = 0; i < channels->len; i++)
            totals_uj[i] = cell(row, columns[i]);
        accumulator_add(accumulator, (int64_t)MIN(cell(row, 0), 1e15) * NS_PER_US, totals_uj);
        for (Component component = 0; component < N_COMPONENTS; component++)
            accumulator->job_uj[component] = cell(row, job_columns[component]);
        if (cpu_column >= 0 && row[cpu_column] != TRACE_ABSENT)
            cpu_s = (double)row[cpu_column] / 1e6;
    }
    return cpu_s;
}

/* Each channel's energy comes from the trace. Its basis and relative range are those that the
 * record last had. */
static void rebuild_figures(json_t *record, const char *trace_path)
{
    g_autoptr(GArray) channels = record_channels(record);
    g_autoptr(Accumulator) accumulator = accumulator_new(channels);
    g_autoptr(TraceReader) trace = trace_reader_open(trace_path, NULL);
    double cpu_s = trace ? replay_trace(trace, accumulator) : NAN;
    if (ns_to_s(accumulator->latest.time_ns) <= fmax(figures_read(record).time_s, 0))
        return;

    g_autofree Total *totals = g_new0(Total, channels->len);
    for (guint i = 0; i < channels->len; i++) {
        Total then = read_channel_total(json_array_get(json_object_get(record, "channels"), i));
        double energy_uj = accumulator->totals_uj[i];
        if (then.energy_uj > 0 && then.estimated_uj > 0)
            total_add(&totals[i], &then, energy_uj / then.energy_uj);
        else
            totals[i] = (Total){.is_known = energy_uj > 0,
                                .energy_uj = energy_uj,
                                .estimated_uj = 0,
                                .low_uj = energy_uj,
                                .high_uj = energy_uj};
    }
    json_object_set_new(record, "cpu_s", json_real(cpu_s));
    record_set_figures(record, totals, accumulator);
}

json_t *record_load(const char *folder, const char *stem, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.json", folder, stem);
    json_error_t cause;
    g_autoptr(json_t) record = json_load_file(path, 0, &cause);
    if (json_get_number(record, "format") > RUN_FORMAT) {
        error_input(error, "%s is from a newer joulery; upgrade to read it", path);
        return NULL;
    }
    if (!json_get_string(record, "node", NULL) ||
        !json_is_array(json_object_get(record, "flags"))) {
        error_input(error, "cannot read %s: %s", path, record ? "not a node's record" : cause.text);
        return NULL;
    }
    if (!figures_read(record).is_complete) {
        g_autofree char *trace_path = g_strdup_printf("%s/%s.csv", folder, stem);
        rebuild_figures(record, trace_path);
    }
    return g_steal_pointer(&record);
}

double record_job_energy_j(const json_t *record)
{
    return fmax(figures_read(record).total.job.value_j, 0);
}

double record_unmetered_w(const MachineFacts *machine, const json_t *record)
{
    RunFigures figures = figures_read(record);
    if (figures_have(&figures, COMPONENT_OTHER))
        return 0;
    NodeModel model = node_model_for(machine);
    double load = figures.cpu_s / (figures.time_s * machine->cpus);
    return power_curve_at(&model.rest, isfinite(load) ? MIN(load, 1) : 0);
}
