/* The figures of a run, of one node's part in it, or of the mean of several runs.
 *
 * Records and summaries hold them as JSON (see docs/formats.md), and only this file knows the keys:
 *
 *     RunFigures figures = figures_read(summary);
 *     if (energy_is_known(figures.components[COMPONENT_GPU].job))
 *         printf("%g J\n", figures.components[COMPONENT_GPU].job.value_j);
 *
 * A figure that is absent is NAN, never zero.
 */
#pragma once

#include <math.h>

#include "base/json.h"
#include "meter/channel.h"

/* The most steps that a run's power profile has. */
#define PROFILE_LENGTH 48

#define EXIT_STATUS_UNKNOWN (-1)

typedef enum {
    BASIS_ABSENT,
    BASIS_MEASURED,
    BASIS_ESTIMATED,
    BASIS_MIXED,
    N_BASES,
} Basis;

extern const char *const BASIS_NAMES[N_BASES];

/* An unknown name gives BASIS_ESTIMATED: only a figure that says so is trusted as measured. */
Basis basis_named(const char *name);

/* The basis of a sum. An absent term has no say. */
Basis basis_combine(Basis a, Basis b);

typedef struct {
    double value_j;
    double low_j, high_j; /* both equal the value where there is no doubt */
    Basis basis;
} Energy;

#define ENERGY_ABSENT ((Energy){.value_j = NAN, .low_j = NAN, .high_j = NAN, .basis = BASIS_ABSENT})

static inline gboolean energy_is_known(Energy energy)
{
    return energy.basis != BASIS_ABSENT;
}

/* sum + scale * term. Either may be absent. */
Energy energy_add(Energy sum, Energy term, double scale);

/* One energy as the members "energy_j", "range_j" and "basis" of an object. */
Energy energy_read(const json_t *object);
void energy_write(Energy energy, json_t *object);

/* The energy of one component, or of all. */
typedef struct {
    Energy node;        /* what the nodes used while the job ran */
    Energy job;         /* the job's share of that */
    const char *source; /* of a component, such as "rapl+model"; interned */
} EnergyFigures;

/* From the nodes' energy and the job's share, whose range is the nodes' in proportion. */
EnergyFigures energy_figures_new(Energy node, double job_j, const char *source);

typedef struct {
    EnergyFigures total, components[N_COMPONENTS];
    double time_s; /* the longest of any node */
    double cpu_s;  /* the job's */

    double node_peak_w;
    double node_profile_w[PROFILE_LENGTH]; /* the mean power in equal steps of time */
    int profile_length;

    int n_nodes;
    int exit_status;
    gboolean is_complete; /* every node's meter has finished */
} RunFigures;

/* Figures that are all absent. */
RunFigures figures_absent(void);

/* From a record or a summary. NULL gives absent figures. */
RunFigures figures_read(const json_t *document);

/* Replaces a document's figures, with the powers and the EDP that follow from them. It leaves the
 * list of nodes alone, and also an exit status that is unknown. */
void figures_write(const RunFigures *figures, json_t *document);

/* Adds scale times the energies of `term`, and its CPU time. */
void figures_add(RunFigures *sum, const RunFigures *term, double scale);

/* Sets the total's value, share and basis to the sums of the components'. Its range stays, and so
 * does a basis of measured, because a whole node can be known better than its components. */
void figures_sum_components(RunFigures *figures);

/* Drops the ranges of measured figures that are known to within 1%. */
void figures_drop_narrow_ranges(RunFigures *figures);

/* The nodes' power at a part of the run's time from 0 to 1. It is 0 outside the run. */
double figures_node_power_at_w(const RunFigures *figures, double part);

static inline gboolean figures_have(const RunFigures *figures, Component component)
{
    return energy_is_known(figures->components[component].node);
}

/* Imports and recordings have no exit status, and have not failed. */
static inline gboolean figures_have_failed(const RunFigures *figures)
{
    return figures->exit_status > 0;
}

/* Mean powers, which are 0 for a run that took no time, and the job's energy-delay product. */
double figures_job_power_w(const RunFigures *figures);
double figures_node_power_w(const RunFigures *figures);
double figures_edp_j_s(const RunFigures *figures);

/* The figures of which repeats give a confidence interval. */
typedef enum {
    MEAN_TIME,
    MEAN_NODE_ENERGY,
    MEAN_JOB_ENERGY,
    N_MEAN_FIGURES,
} MeanFigure;

double figures_value(const RunFigures *figures, MeanFigure figure);

/* Half the width of the 95% interval in a mean of runs, or NAN if it has none. */
double figures_read_margin(const json_t *mean, MeanFigure figure);
void figures_write_margins(const RunFigures *figures, const double *margins, json_t *mean);
