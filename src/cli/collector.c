#include "meter/collectors/collector.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "meter/collectors/console.h"
#include "meter/sensors/sysroot.h"

#define ANSWER_PATIENCE_S 30
#define READING_PATIENCE_S 3600

static const Usage USAGE = {
    .name = "collector",
    .operands = "[NAME watch [N] | NAME start | NAME stop | NAME rate HZ | NAME channels LIST]",
    .max_operands = 3,
    .description =
        "Lists the configured collectors, or gives one a command. The command goes to the "
        "collector\n"
        "that a running meter is using. Otherwise one is started for it, and only what the device\n"
        "itself remembers lasts. 'watch' checks a collector and prints N lines of its readings.",
    .examples = "  joulery collector wall watch\n"
                "  joulery collector podac rate 100\n"
                "  joulery collector podac channels 0-7,12\n",
};

static json_t *list(const Config *config)
{
    json_t *collectors = json_array();
    g_auto(GStrv) names = config_names(config, "collector");
    for (char **name = names; *name; name++) {
        g_autoptr(GError) error = NULL;
        g_auto(GStrv) command = collector_command(config, *name, &error);
        int console = console_connect(config, *name);
        json_array_append_new(collectors,
                              json_pack("{so ss so so*}", "name", json_text(*name), "state",
                                        console >= 0 ? "in use"
                                        : command    ? "free"
                                                     : "broken",
                                        "command", json_texts(command), "error",
                                        error ? json_text(error->message) : NULL));
        if (console >= 0)
            close(console);
    }
    return collectors;
}

static void print_list(const json_t *collectors)
{
    g_autoptr(TextGrid) grid = text_grid_new("lll");
    text_grid_row(grid, "COLLECTOR", "STATE", "COMMAND");
    size_t i = 0;
    const json_t *one = NULL;
    json_array_foreach (collectors, i, one) {
        g_auto(GStrv) command = json_to_strv(json_object_get(one, "command"));
        g_autofree char *line = g_strjoinv(" ", command);
        text_grid_row(grid, json_get_string(one, "name", ""), json_get_string(one, "state", ""),
                      json_get_string(one, "error", line));
    }
    if (i > 0)
        text_grid_print(grid, "", stdout);
    else
        puts("No collector is configured. Add a section [collector NAME] to joulery.conf.");
}

/* Adds a line's readings to the array, or prints them if there is none. */
static void take_readings(const Protocol *protocol, json_t *readings)
{
    for (guint i = 0; i < protocol->taken->len; i++) {
        const ChannelReading *taken = &g_array_index(protocol->taken, ChannelReading, i);
        const Channel *channel = channel_at(protocol->channels, taken->channel);
        gboolean is_power = channel->kind == CHANNEL_POWER;
        g_autofree char *name = text_printable(channel->name);
        if (readings)
            json_array_append_new(readings, json_pack("{ss sf}", "channel", name,
                                                      is_power ? "power_w" : "energy_j",
                                                      taken->reading.power_w));
        else
            printf("%s%s %.6g %s%s", i ? ", " : "", name, taken->reading.power_w,
                   is_power ? "W" : "J", i + 1 == protocol->taken->len ? "\n" : "");
    }
    fflush(stdout);
}

static gboolean watch(Collector *collector, guint64 n_lines, json_t *readings, GError **error)
{
    collector_send(collector, "start");
    while (n_lines > 0) {
        char *line = line_stream_await(&collector->output, READING_PATIENCE_S);
        if (!line)
            return error_failed(error, "it sends nothing more");
        LineKind kind = collector_parse_line(collector, line);
        if (kind == LINE_INVALID || kind == LINE_ERROR)
            return error_failed(error, "%s", collector->protocol->text);
        if (kind == LINE_READINGS) {
            take_readings(collector->protocol, readings);
            n_lines--;
        }
    }
    return TRUE;
}

static gboolean converse(int fd, LineStream *answers, const char *command, GError **error)
{
    line_send(fd, command);
    gint64 until_us = g_get_monotonic_time() + ANSWER_PATIENCE_S * G_TIME_SPAN_SECOND;
    for (char *line; g_get_monotonic_time() < until_us &&
                     (line = line_stream_await(answers, ANSWER_PATIENCE_S));) {
        const char *word = next_word(&line);
        if (g_str_equal(word, "ok"))
            return TRUE;
        if (g_str_equal(word, "refused"))
            return error_failed(error, "%s", line);
    }
    return error_failed(error, "it does not answer commands");
}

static gboolean command(const Config *config, const char *name, char **words, json_t *readings,
                        GError **error)
{
    static LineStream console;
    gboolean is_watch = !words[0] || g_str_equal(words[0], "watch");
    guint64 n_lines = readings ? 1 : G_MAXUINT64;
    if (is_watch && words[0] && words[1] &&
        !g_ascii_string_to_unsigned(words[1], 10, 1, G_MAXINT, &n_lines, NULL))
        return error_input(error, "'watch' takes a number of lines");
    g_autofree char *text = g_strdelimit(g_strjoinv(" ", words), "\r\n", ' ');
    if (!is_watch && (console.fd = console_connect(config, name)) >= 0)
        return converse(console.fd, &console, text, error);

    g_autoptr(Collector) collector = collector_start(config, name, TRUE, -1, error);
    return collector && (is_watch ? watch(collector, n_lines, readings, error)
                                  : converse(collector->input, &collector->output, text, error));
}

int main(int argc, char **argv)
{
    g_autofree char *sysroot = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {CLI_OPTION_JSON(&json), CLI_OPTION_SYSROOT(&sysroot), {NULL}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Sysroot) root = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) || !(root = sysroot_new(sysroot, &error)))
        return cli_fail(error);
    const Config *config = sysroot_config(root);
    g_auto(GStrv) names = config_names(config, "collector");
    g_autoptr(json_t) rows = argc == 1 ? list(config) : json_array();
    if (argc == 1 && !json)
        print_list(rows);
    else if (argc > 1 && !g_strv_contains((const char *const *)names, argv[1]))
        error_input(&error, "no collector '%s' is configured (see 'joulery collector')", argv[1]);
    else if (argc > 1 && !command(config, argv[1], argv + 2, json ? rows : NULL, &error))
        g_prefix_error(&error, "collector %s: ", argv[1]);
    if (error)
        return cli_fail(error);
    g_autoptr(json_t) document = json_pack("{sO}", argc == 1 ? "collectors" : "readings", rows);
    return json ? cli_print_json(document) : cli_done();
}
