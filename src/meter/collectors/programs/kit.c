#include "meter/collectors/programs/kit.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "meter/collectors/protocol.h"

#define NOBODY 65534

typedef struct {
    Instrument *device;
    gboolean is_on;
    int64_t due_ns;
} CollectorLoop;

gboolean kit_begin(const GOptionEntry *entries, int argc, char **argv, GError **error)
{
    printf(PROTOCOL_GREETING " %d\n", PROTOCOL_VERSION);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_ignore_unknown_options(context, TRUE);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return FALSE;
    if (argc == 1)
        return TRUE;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", entry->long_name);
    const char *key = argv[1] + strspn(argv[1], "-");
    return error_input(error, "'%.*s' is not a setting; there are %s", (int)strcspn(key, "="), key,
                       known->str);
}

gboolean kit_require(const char *key, const char *text, GError **error)
{
    return text || error_input(error, "the setting '%s' is missing", key);
}

gboolean kit_parse_rate(const char *text, double least_hz, double most_hz, double *rate_hz,
                        GError **error)
{
    if (text && !quantity_parse("rate", text, UNIT_HZ, rate_hz, error))
        return FALSE;
    return !text || (*rate_hz >= least_hz && *rate_hz <= most_hz) ||
           error_input(error, "the rate must be from %g to %g Hz", least_hz, most_hz);
}

gboolean kit_declare_meter(const char *part, double period_s, const char *window, GError **error)
{
    double window_s = 0;
    if (window && !quantity_parse("window", window, UNIT_S, &window_s, error))
        return FALSE;
    printf("channel power %s W period=%f window=%f\n", part ? part : "node", period_s, window_s);
    return TRUE;
}

void kit_print_power(double power_w)
{
    printf("%.6f power %.3f\n", (double)g_get_real_time() / 1e6, power_w);
}

/* EINVAL means a user namespace that maps only root, which has no privileges to drop. */
gboolean kit_drop_root(GError **error)
{
    if (geteuid() != 0)
        return TRUE;
    setgroups(0, NULL);
    return (setgid(NOBODY) == 0 && setuid(NOBODY) == 0) || errno == EINVAL ||
           error_system(error, "cannot give up root");
}

static void print_line(const char *word, const char *text)
{
    g_autofree char *line = g_strdelimit(g_strdup(text), "\r\n", ' ');
    printf("%s %s\n", word, line);
}

int kit_fail(const GError *error)
{
    print_line("error", error->message);
    return JOULERY_ERROR_FAILED;
}

static gboolean set_rate(CollectorLoop *loop, const char *text, GError **error)
{
    Instrument *device = loop->device;
    double rate_hz = 0;
    if (device->set_rate)
        return quantity_parse("rate", text, UNIT_HZ, &rate_hz, error) &&
               device->set_rate(device->data, rate_hz, error);
    if (!kit_parse_rate(text, KIT_SLOWEST_HZ, KIT_FASTEST_HZ, &rate_hz, error))
        return FALSE;
    device->period_s = 1 / rate_hz;
    loop->due_ns = 0;
    return TRUE;
}

static gboolean run_command(CollectorLoop *loop, char *line, GError **error)
{
    Instrument *device = loop->device;
    const char *command = next_word(&line);
    if (g_str_equal(command, "start") || g_str_equal(command, "stop")) {
        loop->is_on = g_str_equal(command, "start");
        return !device->run || device->run(device->data, loop->is_on, error);
    }
    if (g_str_equal(command, "rate"))
        return set_rate(loop, line, error);
    if (g_str_equal(command, "channels") && device->set_channels)
        return device->set_channels(device->data, line, error);
    return error_input(error, "this collector has no command '%s'", command);
}

static void poll_if_due(CollectorLoop *loop)
{
    Instrument *device = loop->device;
    int64_t now_ns = clock_now_ns();
    if (!device->poll || !loop->is_on || now_ns < loop->due_ns)
        return;
    loop->due_ns = now_ns + (int64_t)(device->period_s * 1e9);
    g_autoptr(GError) error = NULL;
    if (!device->poll(device->data, &error))
        print_line("error", error->message);
}

static int timeout_ms(const CollectorLoop *loop)
{
    if (!loop->device->poll || !loop->is_on)
        return -1;
    return (int)MAX(0, (loop->due_ns - clock_now_ns()) / NS_PER_MS + 1);
}

static void read_device_lines(const CollectorLoop *loop)
{
    const Instrument *device = loop->device;
    for (char *line;
         device->lines && (line = line_stream_next(device->lines, device->line_ends));) {
        if (loop->is_on && *line)
            device->on_line(device->data, line);
    }
}

int kit_serve(Instrument *device)
{
    static LineStream input = {.fd = STDIN_FILENO};
    CollectorLoop loop = {device};
    puts("ready");
    while (fflush(stdout) == 0) {
        struct pollfd fds[] = {{input.fd, POLLIN},
                               {device->lines ? device->lines->fd : -1, POLLIN}};
        poll(fds, G_N_ELEMENTS(fds), timeout_ms(&loop));
        if (fds[0].revents && !line_stream_fill(&input))
            break;
        if (fds[1].revents && !line_stream_fill(device->lines)) {
            puts("error the device went away");
            return JOULERY_ERROR_FAILED;
        }
        read_device_lines(&loop);
        for (char *line; (line = line_stream_next(&input, "\n"));) {
            g_autoptr(GError) error = NULL;
            gboolean is_done = run_command(&loop, line, &error);
            print_line(is_done ? "ok" : "refused", is_done ? "" : error->message);
        }
        fflush(stdout);
        poll_if_due(&loop);
    }
    return 0;
}
