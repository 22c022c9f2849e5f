#include "check.h"
#include "job/calibrate/fit.h"

#define IDLE_DRIVE_W 5

static const char DRIVE[] = "ST4000";

/* A made-up machine, whose power bends with the load and whose drive pays for seeks and bytes. */
static double true_node_w(double busy)
{
    return 90 + 260 * busy - 70 * busy * busy;
}

static double true_drive_w(const DriveActivity *rate)
{
    return IDLE_DRIVE_W + 0.02 * rate->reads + 0.025 * rate->writes + 1.5e-8 * rate->read_bytes +
           2e-8 * rate->written_bytes;
}

static void add_step(GArray *steps, StressKind kind, double busy, DriveActivity rate,
                     gboolean has_drive_sensor)
{
    double drive_w = true_drive_w(&rate);
    LoadStep step = {kind,
                     .busy = busy,
                     .node_w = true_node_w(busy) + drive_w,
                     .cpu_w = NAN,
                     .dram_w = NAN,
                     .disks_w = has_drive_sensor ? drive_w : IDLE_DRIVE_W,
                     .drive_model = g_intern_string(DRIVE),
                     .drive_type = DRIVE_HDD,
                     .drive_per_s = rate,
                     .drive_w = has_drive_sensor ? drive_w : NAN};
    g_array_append_val(steps, step);
}

static Calibration *calibrate(gboolean has_drive_sensor)
{
    static const DriveActivity rates[N_STRESSES] = {
        [STRESS_WRITE] = {.writes = 40, .written_bytes = 160e6},
        {.reads = 45, .read_bytes = 180e6},
        {.writes = 150, .written_bytes = 150 * 4096},
        {.reads = 170, .read_bytes = 170 * 4096},
    };
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(LoadStep));
    for (int level = 0; level <= 4; level++)
        add_step(steps, STRESS_CPU, level / 4.0, rates[STRESS_CPU], has_drive_sensor);
    for (StressKind kind = STRESS_MEMORY; kind < N_STRESSES; kind++)
        add_step(steps, kind, kind == STRESS_MEMORY ? 1 : 0.002, rates[kind], has_drive_sensor);
    MachineFacts machine = {.sockets = 2, .cores = 40, .cpus = 80, .ram_gb = 192};
    return calibration_fit(steps, &machine, NULL);
}

static void a_bent_curve_is_followed_between_the_steps(void)
{
    g_autoptr(Calibration) calibration = calibrate(FALSE);
    for (int percent = 0; percent <= 100; percent += 7) {
        double sum_w = 0;
        for (CalibratedPart part = 0; part < N_CALIBRATED; part++)
            sum_w += power_curve_at(&calibration->curves[part], percent / 100.0);
        assert_close(sum_w, true_node_w(percent / 100.0), 0.02);
    }
}

static void a_drives_costs_hold_for_a_mix_that_no_step_had(void)
{
    DriveActivity mix = {30, 50, 40e6, 25e6};
    for (gboolean has_sensor = FALSE; has_sensor <= TRUE; has_sensor++) {
        g_autoptr(Calibration) calibration = calibrate(has_sensor);
        const DriveModel *model = calibration_drive(calibration, g_intern_string(DRIVE));
        assert_close(drive_model_power(model, &mix) - model->idle_w,
                     true_drive_w(&mix) - IDLE_DRIVE_W, 0.05);
        if (has_sensor)
            assert_close(model->idle_w, IDLE_DRIVE_W, 1e-9);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_bent_curve_is_followed_between_the_steps);
    ADD_TEST(a_drives_costs_hold_for_a_mix_that_no_step_had);
    return g_test_run();
}
