/* The collectors' protocol through the meter, and the fit of a calibration, in virtual time. */
#include "check.h"
#include "job/calibrate/fit.h"
#include "meter/collectors/protocol.h"
#include "meter/tree.h"

#define START_NS (1000 * NS_PER_S)

static LineKind parse(Protocol *protocol, const char *text, int64_t now_ns)
{
    g_autofree char *line = g_strdup(text);
    return protocol_parse_line(protocol, line, now_ns, 0);
}

static Protocol *ready_protocol(void)
{
    Protocol *protocol = protocol_new();
    parse(protocol, "joulery-collector 1", 0);
    parse(protocol, "channel pdu node J period=1s", 0);
    g_assert_cmpint(parse(protocol, "ready", 0), ==, LINE_READY);
    return protocol;
}

/* Whatever its clock's origin and its delays, and wherever the run's ends fall between readings. */
static void test_a_stream_of_joules_gives_the_runs_energy(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < 200; trial++) {
        g_autoptr(Protocol) protocol = ready_protocol();
        Channel *channel = channel_at(protocol->channels, 0);
        channel->is_streamed = TRUE;
        channel->max_w = 1e4;
        tree_arrange(protocol->channels);
        g_autoptr(Meter) meter = meter_new(protocol->channels, START_NS);
        double origin_s = g_rand_double_range(random, 10, 2e9),
               run_s = g_rand_double_range(random, 4, 30);
        double first_s = g_rand_double_range(random, -2, 1);
        for (int i = 0; first_s + i < run_s; i++) {
            g_autofree char *line = g_strdup_printf("%f pdu %f", origin_s + i, 5000 + 300.0 * i);
            double arrival_s = first_s + i + g_rand_double_range(random, 0, 0.005);
            g_assert_cmpint(parse(protocol, line, START_NS + (int64_t)(arrival_s * 1e9)), ==,
                            LINE_READINGS);
            meter_feed(meter, 0, &g_array_index(protocol->taken, ChannelReading, 0).reading);
        }
        meter_finish(meter, START_NS + (int64_t)(run_s * 1e9));
        assert_close(meter_total(meter, 0).energy_uj / 1e6, 300 * run_s, 0.005);
    }
}

static void test_rubbish_is_never_a_reading(void)
{
    const char *lines[] = {"1",        "1 pdu",   "1 pdu -4",  "1 pdu 1e99",
                           "1 pdu 4J", "1 psu 4", "inf pdu 4", "\x1b[2J"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(Protocol) protocol = ready_protocol();
        g_assert_cmpint(parse(protocol, lines[i], START_NS), ==, LINE_INVALID);
    }
}

static double curved_w(double busy)
{
    return 120 + 260 * pow(busy, 0.7);
}

static double drive_w(const DriveActivity *rate)
{
    return 2e-5 * rate->reads + 1e-4 * rate->writes + 2e-9 * rate->read_bytes +
           6e-9 * rate->written_bytes;
}

static void test_a_fit_recovers_a_curved_machine_and_its_drive(void)
{
    MachineFacts machine = {"Xeon", .sockets = 2, .cores = 32, .cpus = 64, .is_server = TRUE};
    const DriveActivity rates[] = {
        {0, 900, 0, 9e8}, {2000, 0, 2e9, 0}, {0, 2e4, 0, 8e7}, {5e4, 0, 2e8, 0}};
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(LoadStep));
    for (int i = 0; i < 9; i++) {
        LoadStep step = {i < 5 ? STRESS_CPU : STRESS_WRITE + i - 5,
                         .busy = i < 5 ? i / 4.0 : 0,
                         .cpu_w = NAN,
                         .dram_w = NAN,
                         .disks_w = 4.5,
                         .drive_model = "PM9A3",
                         .drive_type = DRIVE_NVME,
                         .drive_w = NAN};
        step.drive_per_s = i < 5 ? (DriveActivity){0} : rates[i - 5];
        step.node_w = curved_w(step.busy) + 4.5 + drive_w(&step.drive_per_s);
        g_array_append_val(steps, step);
    }
    g_autoptr(Calibration) calibration = calibration_fit(steps, &machine, NULL);
    NodeModel model = calibration_model(calibration, &machine);
    for (int percent = 20; percent < 100; percent += 7)
        assert_close(power_curve_at(&model.wall, percent / 100.0), curved_w(percent / 100.0), 0.05);
    DriveActivity mixed = {1e4, 5e3, 5e8, 2e8};
    assert_close(drive_model_power(calibration_drive(calibration, "PM9A3"), &mixed),
                 4.5 + drive_w(&mixed), 0.01);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_a_stream_of_joules_gives_the_runs_energy);
    ADD_TEST(test_rubbish_is_never_a_reading);
    ADD_TEST(test_a_fit_recovers_a_curved_machine_and_its_drive);
    return g_test_run();
}
