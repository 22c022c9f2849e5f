#include "runs/store/figures.h"

#include <string.h>

/* A measured figure keeps its range only if that is wider than this part of it. */
#define NOTABLE_DOUBT 0.01

const char *const BASIS_NAMES[N_BASES] = {"", "measured", "estimated", "mixed"};

static const char *const MEAN_KEYS[N_MEAN_FIGURES] = {"time_s", "energy_j", "job_energy_j"};

static double number_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Sets a member, or removes it if the value is NULL, as json_real gives for NAN. */
static void write_member(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
    else
        json_object_del(object, key);
}

static double round_to_uj(double energy_j)
{
    return round(energy_j * 1e6) / 1e6;
}

Basis basis_named(const char *name)
{
    for (Basis basis = BASIS_MEASURED; basis < N_BASES; basis++) {
        if (strcmp(name, BASIS_NAMES[basis]) == 0)
            return basis;
    }
    return BASIS_ESTIMATED;
}

Basis basis_combine(Basis a, Basis b)
{
    if (a == BASIS_ABSENT || b == BASIS_ABSENT)
        return a == BASIS_ABSENT ? b : a;
    return a == b ? a : BASIS_MIXED;
}

Energy energy_add(Energy sum, Energy term, double scale)
{
    if (!energy_is_known(term))
        return sum;
    if (!energy_is_known(sum))
        sum = (Energy){0};
    return (Energy){.value_j = sum.value_j + scale * term.value_j,
                    .low_j = sum.low_j + scale * term.low_j,
                    .high_j = sum.high_j + scale * term.high_j,
                    .basis = basis_combine(sum.basis, term.basis)};
}

static Energy read_value_and_range(const json_t *object, const char *key, const char *range_key)
{
    double value_j = json_get_optional(object, key);
    if (isnan(value_j))
        return ENERGY_ABSENT;
    const json_t *range = json_object_get(object, range_key);
    return (Energy){.value_j = value_j,
                    .low_j = fmin(number_or_nan(json_array_get(range, 0)), value_j),
                    .high_j = fmax(number_or_nan(json_array_get(range, 1)), value_j),
                    .basis = basis_named(json_get_string(object, "basis", ""))};
}

Energy energy_read(const json_t *object)
{
    return read_value_and_range(object, "energy_j", "range_j");
}

static void write_value_and_range(Energy energy, const char *key, const char *range_key,
                                  json_t *object)
{
    gboolean has_range =
        energy_is_known(energy) && (energy.basis != BASIS_MEASURED || energy.high_j > energy.low_j);
    write_member(object, key, json_real(round_to_uj(energy.value_j)));
    write_member(object, range_key,
                 has_range
                     ? json_pack("[ff]", round_to_uj(energy.low_j), round_to_uj(energy.high_j))
                     : NULL);
}

void energy_write(Energy energy, json_t *object)
{
    write_value_and_range(energy, "energy_j", "range_j", object);
    write_member(object, "basis",
                 energy_is_known(energy) ? json_string(BASIS_NAMES[energy.basis]) : NULL);
}

EnergyFigures energy_figures_new(Energy node, double job_j, const char *source)
{
    EnergyFigures figures = {node, ENERGY_ABSENT, g_intern_string(source)};
    if (energy_is_known(node) && !isnan(job_j)) {
        double share = node.value_j > 0 ? job_j / node.value_j : 1;
        figures.job = (Energy){.value_j = job_j,
                               .low_j = job_j - share * (node.value_j - node.low_j),
                               .high_j = job_j + share * (node.high_j - node.value_j),
                               .basis = node.basis};
    }
    return figures;
}

static EnergyFigures read_energy_figures(const json_t *object)
{
    Energy job = read_value_and_range(object, "job_energy_j", "job_range_j");
    EnergyFigures figures =
        energy_figures_new(energy_read(object), job.value_j, json_get_string(object, "source", ""));
    /* Without a range of its own, as in the first release, the share keeps the nodes' in
     * proportion. */
    if (json_object_get(object, "job_range_j") || !energy_is_known(figures.node))
        figures.job = job;
    return figures;
}

static void write_energy_figures(const EnergyFigures *figures, json_t *object)
{
    energy_write(figures->node, object);
    write_value_and_range(figures->job, "job_energy_j", "job_range_j", object);
}

RunFigures figures_absent(void)
{
    const EnergyFigures absent = {ENERGY_ABSENT, ENERGY_ABSENT, ""};
    RunFigures figures = {.total = absent,
                          .time_s = NAN,
                          .cpu_s = NAN,
                          .node_peak_w = NAN,
                          .exit_status = EXIT_STATUS_UNKNOWN};
    for (Component component = 0; component < N_COMPONENTS; component++)
        figures.components[component] = absent;
    return figures;
}

RunFigures figures_read(const json_t *document)
{
    const json_t *status = json_object_get(document, "exit_status");
    const json_t *profile = json_object_get(document, "profile_w");
    RunFigures figures = {
        .total = read_energy_figures(document),
        .time_s = json_get_optional(document, "time_s"),
        .cpu_s = json_get_optional(document, "cpu_s"),
        .node_peak_w = json_get_optional(document, "peak_power_w"),
        .profile_length = (int)MIN(json_array_size(profile), PROFILE_LENGTH),
        .n_nodes = json_object_get(document, "node")
                       ? 1
                       : (int)json_array_size(json_object_get(document, "nodes")),
        .exit_status =
            json_is_integer(status) ? (int)json_integer_value(status) : EXIT_STATUS_UNKNOWN,
        .is_complete = json_is_true(json_object_get(document, "complete")),
    };
    for (int i = 0; i < figures.profile_length; i++)
        figures.node_profile_w[i] = json_number_value(json_array_get(profile, i));
    for (Component component = 0; component < N_COMPONENTS; component++)
        figures.components[component] = read_energy_figures(
            json_object_get(json_object_get(document, "components"), COMPONENT_NAMES[component]));

    /* Records of the first release give the share and the basis only by component. */
    if (!energy_is_known(figures.total.job))
        figures_sum_components(&figures);
    return figures;
}

void figures_write(const RunFigures *figures, json_t *document)
{
    if (figures->exit_status != EXIT_STATUS_UNKNOWN)
        write_member(document, "exit_status", json_integer(figures->exit_status));
    write_member(document, "complete", json_boolean(figures->is_complete));
    write_member(document, "time_s", json_real(figures->time_s));
    write_member(document, "cpu_s", json_real(figures->cpu_s));
    write_energy_figures(&figures->total, document);

    json_t *components = json_object();
    for (Component component = 0; component < N_COMPONENTS; component++) {
        if (!figures_have(figures, component))
            continue;
        json_t *entry = json_object();
        write_energy_figures(&figures->components[component], entry);
        write_member(entry, "source", json_string(figures->components[component].source));
        write_member(components, COMPONENT_NAMES[component], entry);
    }
    write_member(document, "components", components);

    json_t *profile = json_array();
    for (int i = 0; i < figures->profile_length; i++)
        json_array_append_new(profile, json_real(round(figures->node_profile_w[i] * 100) / 100));
    write_member(document, "job_mean_power_w", json_real(figures_job_power_w(figures)));
    write_member(document, "mean_power_w", json_real(figures_node_power_w(figures)));
    write_member(document, "peak_power_w", json_real(figures->node_peak_w));
    write_member(document, "profile_w", profile);
    write_member(document, "edp_j_s", json_real(figures_edp_j_s(figures)));
}

/* "rapl" and "model+rapl" give "rapl+model". */
static const char *combine_sources(const char *a, const char *b)
{
    if (!*a || a == b)
        return b;
    g_autofree char *both = g_strconcat(a, "+", b, NULL);
    g_auto(GStrv) names = g_strsplit(both, "+", -1);
    g_autoptr(json_t) distinct = json_object();
    for (char **name = names; *name; name++) {
        if (**name)
            json_object_set(distinct, *name, json_true());
    }
    g_autoptr(json_t) joined = json_join_keys(distinct, "+");
    return g_intern_string(json_string_value(joined));
}

static void add_energy_figures(EnergyFigures *sum, const EnergyFigures *term, double scale)
{
    sum->node = energy_add(sum->node, term->node, scale);
    sum->job = energy_add(sum->job, term->job, scale);
    sum->source = combine_sources(sum->source, term->source);
}

void figures_add(RunFigures *sum, const RunFigures *term, double scale)
{
    add_energy_figures(&sum->total, &term->total, scale);
    for (Component component = 0; component < N_COMPONENTS; component++)
        add_energy_figures(&sum->components[component], &term->components[component], scale);
    if (!isnan(term->cpu_s))
        sum->cpu_s = fmax(sum->cpu_s, 0) + scale * term->cpu_s;
}

/* `sum` with the range of `ranged` if that is known, widened where it would miss the value. */
static Energy with_range_of(Energy sum, Energy ranged)
{
    if (energy_is_known(ranged)) {
        gboolean is_exact = ranged.low_j == ranged.high_j;
        sum.low_j = is_exact ? sum.value_j : fmin(ranged.low_j, sum.value_j);
        sum.high_j = is_exact ? sum.value_j : fmax(ranged.high_j, sum.value_j);
    }
    return sum;
}

void figures_sum_components(RunFigures *figures)
{
    Energy node = ENERGY_ABSENT, job = ENERGY_ABSENT;
    for (Component component = 0; component < N_COMPONENTS; component++) {
        /* Rounded first, so that the figures add up as they are written. */
        EnergyFigures part = figures->components[component];
        part.node.value_j = round_to_uj(part.node.value_j);
        part.job.value_j = round_to_uj(part.job.value_j);
        node = energy_add(node, part.node, 1);
        job = energy_add(job, part.job, 1);
    }
    if (!energy_is_known(node))
        return;
    /* A whole-node meter measures the total, even where its split into components is estimated. */
    if (figures->total.node.basis == BASIS_MEASURED)
        node.basis = BASIS_MEASURED;
    Energy job_before = figures->total.job;
    figures->total = energy_figures_new(with_range_of(node, figures->total.node), job.value_j, "");
    if (energy_is_known(job))
        figures->total.job = with_range_of(figures->total.job, job_before);
}

static void drop_narrow_range(Energy *energy)
{
    if (energy->basis == BASIS_MEASURED &&
        energy->high_j - energy->low_j <= NOTABLE_DOUBT * energy->value_j)
        energy->low_j = energy->high_j = energy->value_j;
}

void figures_drop_narrow_ranges(RunFigures *figures)
{
    drop_narrow_range(&figures->total.node);
    drop_narrow_range(&figures->total.job);
    for (Component component = 0; component < N_COMPONENTS; component++) {
        drop_narrow_range(&figures->components[component].node);
        drop_narrow_range(&figures->components[component].job);
    }
}

double figures_node_power_at_w(const RunFigures *figures, double part)
{
    return part >= 0 && part < 1 && figures->profile_length > 0
               ? figures->node_profile_w[(int)(part * figures->profile_length)]
               : 0;
}

static double mean_power_w(Energy energy, double time_s)
{
    return time_s == 0 && energy_is_known(energy) ? 0 : energy.value_j / time_s;
}

double figures_job_power_w(const RunFigures *figures)
{
    return mean_power_w(figures->total.job, figures->time_s);
}

double figures_node_power_w(const RunFigures *figures)
{
    return mean_power_w(figures->total.node, figures->time_s);
}

double figures_edp_j_s(const RunFigures *figures)
{
    return figures->total.job.value_j * figures->time_s;
}

double figures_value(const RunFigures *figures, MeanFigure figure)
{
    const double values[N_MEAN_FIGURES] = {figures->time_s, figures->total.node.value_j,
                                           figures->total.job.value_j};
    return values[figure];
}

double figures_read_margin(const json_t *mean, MeanFigure figure)
{
    const json_t *interval = json_object_get(json_object_get(mean, "ci95"), MEAN_KEYS[figure]);
    return (number_or_nan(json_array_get(interval, 1)) -
            number_or_nan(json_array_get(interval, 0))) /
           2;
}

void figures_write_margins(const RunFigures *figures, const double *margins, json_t *mean)
{
    json_t *intervals = json_object();
    for (MeanFigure figure = 0; figure < N_MEAN_FIGURES; figure++) {
        double value = figures_value(figures, figure);
        if (!isnan(value + margins[figure]))
            write_member(intervals, MEAN_KEYS[figure],
                         json_pack("[ff]", value - margins[figure], value + margins[figure]));
    }
    write_member(mean, "ci95", intervals);
}
