#include "job/calibrate/fit.h"

#include <math.h>

#include "base/error.h"
#include "model/fit/nnls.h"

/* Steps whose loads differ by less than this are one point. */
#define SAME_BUSY 0.04
#define LEAST_SPAN 0.2

/* Assumed margins of error: for programs unlike our loads, for parts that no sensor measured
 * separately, for loads outside the measured range, and for a drive. */
#define MARGIN 0.1
#define MARGIN_SPLIT 0.4
#define MARGIN_UNREACHED 0.3
#define MARGIN_DRIVE 0.3

#define DRIVE_TERMS 4
#define LEAST_DRIVE_BYTES_PER_S 1e4

#define step_at(steps, i) (&g_array_index(steps, LoadStep, i))

typedef struct {
    double busy, power_w, weight;
} Knot;

static int compare_knots(gconstpointer a, gconstpointer b)
{
    double left = ((const Knot *)a)->busy, right = ((const Knot *)b)->busy;
    return (left > right) - (left < right);
}

/* Power cannot fall as load rises. Neighbouring points where it does are noise, and are pooled. */
static GArray *find_knots(const GArray *steps, const double *power_w)
{
    GArray *knots = g_array_new(FALSE, FALSE, sizeof(Knot));
    for (guint i = 0; i < steps->len; i++) {
        if (step_at(steps, i)->kind == STRESS_CPU)
            g_array_append_val(knots, ((Knot){step_at(steps, i)->busy, power_w[i], 1}));
    }
    g_array_sort(knots, compare_knots);
    for (guint i = 1; i < knots->len;) {
        Knot *right = &g_array_index(knots, Knot, i), *left = right - 1;
        if (right->busy - left->busy >= SAME_BUSY && right->power_w >= left->power_w) {
            i++;
            continue;
        }
        double weight = left->weight + right->weight, part = right->weight / weight;
        *left = (Knot){left->busy + part * (right->busy - left->busy),
                       left->power_w + part * (right->power_w - left->power_w), weight};
        g_array_remove_index(knots, i);
        i = MAX(i - 1, 1);
    }
    return knots;
}

/* Interpolates between the knots, and extrapolates along the line through the first and the
 * last. */
static double through_knots(const GArray *knots, double busy)
{
    const Knot *from = &g_array_index(knots, Knot, 0), *to = from + knots->len - 1;
    for (const Knot *knot = from; knot < to; knot++) {
        if (busy >= knot->busy && busy <= knot[1].busy) {
            from = knot;
            to = knot + 1;
            break;
        }
    }
    double slope = to > from ? (to->power_w - from->power_w) / (to->busy - from->busy) : 0;
    return MAX(0, from->power_w + slope * (busy - from->busy));
}

static double busy_span(const GArray *steps)
{
    double least = 1, most = 0;
    for (guint i = 0; i < steps->len; i++) {
        if (step_at(steps, i)->kind == STRESS_CPU) {
            least = MIN(least, step_at(steps, i)->busy);
            most = MAX(most, step_at(steps, i)->busy);
        }
    }
    return most - least;
}

/* A run cannot tell computing from streaming memory, so the curve lies halfway between the two,
 * and its range holds both. */
static PowerCurve fit_curve(const GArray *steps, const double *power_w)
{
    g_autoptr(GArray) knots = find_knots(steps, power_w);
    double memory_w = 0;
    for (guint i = 0; i < steps->len; i++) {
        const LoadStep *step = step_at(steps, i);
        if (step->kind == STRESS_MEMORY && step->busy >= LEAST_SPAN)
            memory_w = (power_w[i] - through_knots(knots, step->busy)) / step->busy;
    }
    PowerCurve curve;
    for (int level = 0; level < MODEL_LEVELS; level++) {
        double busy = level / (MODEL_LEVELS - 1.0);
        curve.power_w[level] = MAX(0, through_knots(knots, busy) + busy * memory_w / 2);
    }
    double worst = 0;
    for (guint i = 0; i < steps->len; i++) {
        double fitted_w = MAX(power_curve_at(&curve, step_at(steps, i)->busy), 1);
        if (step_at(steps, i)->kind < STRESS_WRITE)
            worst = MAX(worst, fabs(power_w[i] - fitted_w) / fitted_w);
    }
    double margin = MIN(2, MARGIN + worst + MARGIN_UNREACHED * (1 - busy_span(steps)));
    curve.low = MAX(0, 1 - margin);
    curve.high = 1 + margin;
    return curve;
}

static gboolean all_are_known(const GArray *steps, size_t offset)
{
    for (guint i = 0; i < steps->len; i++) {
        if (isnan(G_STRUCT_MEMBER(double, step_at(steps, i), offset)))
            return FALSE;
    }
    return TRUE;
}

/* Divides the node's power, less the measured parts, among the other parts in the general
 * model's proportions. */
static void split_whole(Calibration *calibration, const PowerCurve *whole,
                        const MachineFacts *machine)
{
    NodeModel general = node_model_for(machine);
    const PowerCurve *usual[N_CALIBRATED] = {&general.cpu, &general.dram, &general.rest};
    for (int level = 0; level < MODEL_LEVELS; level++) {
        double left_w = whole->power_w[level], usual_w = 0;
        for (CalibratedPart part = 0; part < N_CALIBRATED; part++) {
            left_w -= calibration->has_part[part] ? calibration->curves[part].power_w[level] : 0;
            usual_w += calibration->has_part[part] ? 0 : usual[part]->power_w[level];
        }
        for (CalibratedPart part = 0; part < N_CALIBRATED; part++) {
            if (!calibration->has_part[part])
                calibration->curves[part].power_w[level] =
                    MAX(0, left_w) * usual[part]->power_w[level] / usual_w;
        }
    }
    double spread = calibration->has_part[CALIBRATED_CPU] && calibration->has_part[CALIBRATED_DRAM]
                        ? 1
                        : 1 + MARGIN_SPLIT;
    for (CalibratedPart part = 0; part < N_CALIBRATED; part++) {
        if (!calibration->has_part[part]) {
            calibration->curves[part].low = whole->low / spread;
            calibration->curves[part].high = whole->high * spread;
        }
    }
    for (CalibratedPart part = 0; part < N_CALIBRATED; part++)
        calibration->has_part[part] = TRUE;
    calibration->low = whole->low;
    calibration->high = whole->high;
}

/* Fits the non-negative energy of each operation and byte to the power above idle. */
static DriveActivity fit_costs(const GArray *steps, const double *extra_w, const char *drive)
{
    static const double scales[DRIVE_TERMS] = {1e3, 1e3, 1e8, 1e8};
    double gram[DRIVE_TERMS * DRIVE_TERMS] = {0}, moments[DRIVE_TERMS] = {0},
                              costs[DRIVE_TERMS] = {0};
    for (guint i = 0; i < steps->len; i++) {
        const DriveActivity *rate = &step_at(steps, i)->drive_per_s;
        double x[DRIVE_TERMS] = {rate->reads, rate->writes, rate->read_bytes, rate->written_bytes};
        if (step_at(steps, i)->kind < STRESS_WRITE || step_at(steps, i)->drive_model != drive)
            continue;
        for (int j = 0; j < DRIVE_TERMS; j++) {
            moments[j] += x[j] / scales[j] * extra_w[i];
            for (int k = 0; k < DRIVE_TERMS; k++)
                gram[j * DRIVE_TERMS + k] += x[j] / scales[j] * x[k] / scales[k] + (j == k) * 1e-9;
        }
    }
    nnls_solve(DRIVE_TERMS, gram, moments, costs);
    return (DriveActivity){.reads = costs[0] / scales[0],
                           .writes = costs[1] / scales[1],
                           .read_bytes = costs[2] / scales[2],
                           .written_bytes = costs[3] / scales[3]};
}

/* A drive's own sensor gives its idle power too. A whole-node meter gives only what its work adds.
 */
static void fit_drive(Calibration *calibration, const GArray *steps, const MachineFacts *machine,
                      const double *whole_w)
{
    const LoadStep *first = NULL;
    for (guint i = 0; i < steps->len && !first; i++)
        first = step_at(steps, i)->kind >= STRESS_WRITE ? step_at(steps, i) : NULL;
    if (!first || first->drive_per_s.written_bytes < LEAST_DRIVE_BYTES_PER_S ||
        (isnan(first->drive_w) && !whole_w))
        return;
    DriveModel model = drive_model_for(first->drive_type, machine->is_server);
    g_autoptr(GArray) knots = whole_w ? find_knots(steps, whole_w) : NULL;
    g_autofree double *extra_w = g_new0(double, steps->len);
    double most_w = 0;
    for (guint i = 0; i < steps->len; i++) {
        const LoadStep *step = step_at(steps, i);
        if (step->kind < STRESS_WRITE)
            continue;
        extra_w[i] = whole_w && isnan(first->drive_w)
                         ? whole_w[i] - through_knots(knots, step->busy)
                         : step->disks_w - step_at(steps, 0)->disks_w;
        most_w = MAX(most_w, extra_w[i]);
    }
    if (!isnan(first->drive_w))
        model.idle_w = MAX(0, first->drive_w - (first->disks_w - step_at(steps, 0)->disks_w));
    model.cost_j = fit_costs(steps, extra_w, first->drive_model);
    /* One request at a time does not bring a fast drive to its rating. */
    model.active_w = MAX(model.active_w, model.idle_w + most_w);
    if (!isnan(first->drive_w)) {
        model.low = 1 - MARGIN_DRIVE;
        model.high = 1 + MARGIN_DRIVE;
    }
    calibration_set_drive(calibration, first->drive_model, &model);
}

Calibration *calibration_fit(const GArray *steps, const MachineFacts *machine, GError **error)
{
    static const size_t sensed[] = {G_STRUCT_OFFSET(LoadStep, cpu_w),
                                    G_STRUCT_OFFSET(LoadStep, dram_w)};
    gboolean has_whole = all_are_known(steps, G_STRUCT_OFFSET(LoadStep, node_w));
    if (!has_whole && !all_are_known(steps, sensed[CALIBRATED_CPU])) {
        error_failed(
            error,
            "the meter did not cover every step; see 'joulery sensors', or give a longer --step");
        return NULL;
    }
    if (busy_span(steps) < LEAST_SPAN) {
        error_failed(error,
                     "the load varied by only %.0f%% of the CPUs; calibrate with the whole "
                     "machine to yourself",
                     100 * busy_span(steps));
        return NULL;
    }

    Calibration *calibration = calibration_new();
    calibration->low = calibration->high = 1;
    g_autofree double *power_w = g_new0(double, steps->len);
    for (CalibratedPart part = 0; part < G_N_ELEMENTS(sensed); part++) {
        for (guint i = 0; i < steps->len; i++)
            power_w[i] = G_STRUCT_MEMBER(double, step_at(steps, i), sensed[part]);
        if ((calibration->has_part[part] = all_are_known(steps, sensed[part])))
            calibration->curves[part] = fit_curve(steps, power_w);
    }
    for (guint i = 0; i < steps->len; i++)
        power_w[i] =
            step_at(steps, i)->node_w - step_at(steps, i)->cards_w - step_at(steps, 0)->disks_w;
    if (has_whole) {
        PowerCurve whole = fit_curve(steps, power_w);
        split_whole(calibration, &whole, machine);
    }
    fit_drive(calibration, steps, machine, has_whole ? power_w : NULL);
    return calibration;
}
