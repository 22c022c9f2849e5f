/* A Watts Up? wall meter on a serial port. It logs every so many whole seconds. */
#include "meter/collectors/wattsup.h"

#include <math.h>
#include <string.h>

#include "meter/collectors/programs/kit.h"
#include "meter/collectors/programs/port.h"

#define BAUD 115200
#define LONGEST_INTERVAL_S 3600

static LineStream meter;
static int interval_s = 1;

static gboolean run(G_GNUC_UNUSED gpointer data, gboolean is_on, GError **error)
{
    g_autofree char *start = g_strdup_printf("#L,W,3,E,,%d;", interval_s);
    return port_send(meter.fd, is_on ? start : "#L,R,0;", error);
}

static gboolean choose_interval(double rate_hz, GError **error)
{
    if (rate_hz > 1 || rate_hz < 1.0 / LONGEST_INTERVAL_S)
        return error_input(error, "this meter logs from once a second to once an hour");
    interval_s = (int)lround(1 / rate_hz);
    return TRUE;
}

static gboolean set_rate(gpointer data, double rate_hz, GError **error)
{
    return choose_interval(rate_hz, error) && run(data, TRUE, error);
}

/* Skips a damaged record. A meter that sends no good ones is later flagged as silent. */
static void on_line(G_GNUC_UNUSED gpointer data, char *line)
{
    const char *record = strrchr(line, '#');
    double power_w = record && wattsup_is_whole(record) ? wattsup_power_w(record) : NAN;
    if (power_w >= 0)
        kit_print_power(power_w);
}

int main(int argc, char **argv)
{
    static char *device, *rate, *part;
    const GOptionEntry settings[] = {KIT_SETTING("device", &device),
                                     KIT_SETTING("rate", &rate),
                                     KIT_SETTING("part", &part),
                                     {NULL}};
    g_autoptr(GError) error = NULL;
    double rate_hz = 1;
    if (!kit_begin(settings, argc, argv, &error) || !kit_require("device", device, &error) ||
        !kit_parse_rate(rate, 1.0 / LONGEST_INTERVAL_S, 1, &rate_hz, &error) ||
        !choose_interval(rate_hz, &error) || (meter.fd = port_open(device, BAUD, &error)) < 0 ||
        !kit_drop_root(&error) || !kit_declare_meter(part, interval_s, "1s", &error))
        return kit_fail(error);
    return kit_serve(&(Instrument){
        .lines = &meter, .line_ends = ";\n", .on_line = on_line, .run = run, .set_rate = set_rate});
}
