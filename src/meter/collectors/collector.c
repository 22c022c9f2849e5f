#include "meter/collectors/collector.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/install.h"

#define READY_TIMEOUT_S 30

static const char *const TYPES[] = {"ipmi", "redfish", "shunt", "wattsup", NULL};

/* Expands {node}, so that one configuration file can serve every node of a cluster. */
static char *with_node_name(const char *text)
{
    g_autofree char *node = g_strndup(g_get_host_name(), strcspn(g_get_host_name(), "."));
    g_auto(GStrv) pieces = g_strsplit(text, "{node}", -1);
    return g_strjoinv(node, pieces);
}

/* Settings become arguments, which any user can read, so they must not hold secrets. */
static gboolean is_secret(const char *key, const char *value)
{
    gboolean is_address = g_str_equal(key, "url") || g_str_equal(key, "host");
    return g_str_has_prefix(key, "pass") || (is_address && strchr(value, '@'));
}

static GStrv shipped_command(const Config *config, const char *section, GError **error)
{
    g_autofree char *type = g_ascii_strdown(config_get(config, section, "type", ""), -1);
    if (!g_strv_contains(TYPES, type)) {
        error_input(error, "%s must be ipmi, redfish, shunt or wattsup, or else give a command",
                    config_where(config, section, "type"));
        return NULL;
    }
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, install_path("libexec/joulery/collectors", type));
    g_auto(GStrv) keys = config_keys(config, section);
    for (char **key = keys; *key; key++) {
        g_autofree char *value = with_node_name(config_get(config, section, *key, ""));
        if (is_secret(*key, value)) {
            error_input(error,
                        "%s: a password belongs in a private file, and name "
                        "it with 'credentials'",
                        config_where(config, section, *key));
            return NULL;
        }
        if (*value && !g_str_equal(*key, "type"))
            g_ptr_array_add(words, g_strdup_printf("--%s=%s", *key, value));
    }
    g_ptr_array_add(words, NULL);
    return g_strdupv((GStrv)words->pdata);
}

GStrv collector_command(const Config *config, const char *name, GError **error)
{
    g_autofree char *section = g_strconcat("collector ", name, NULL);
    const char *written = config_get(config, section, "command", NULL);
    if (!written)
        return shipped_command(config, section, error);

    g_autofree char *command = with_node_name(written);
    GStrv words = NULL;
    if (config_check_keys(config, section, (const char *[]){"command", NULL}, error) &&
        !g_shell_parse_argv(command, NULL, &words, NULL))
        error_input(error, "%s has a quote that is not closed",
                    config_where(config, section, "command"));
    return words;
}

static void detach(G_GNUC_UNUSED gpointer unused)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
}

LineKind collector_parse_line(Collector *collector, char *line)
{
    return protocol_parse_line(collector->protocol, line, clock_now_ns(), g_get_real_time());
}

static gboolean await_ready(Collector *collector, int stop_fd, GError **error)
{
    for (char *line;
         (line = line_stream_await_or_stop(&collector->output, READY_TIMEOUT_S, stop_fd));) {
        LineKind kind = collector_parse_line(collector, line);
        if (kind == LINE_READY)
            return TRUE;
        if (kind != LINE_OTHER)
            return error_failed(error, "%s", collector->protocol->text);
    }
    return error_failed(error, "it %s before it had declared its channels",
                        errno == ETIMEDOUT ? "timed out" : "ended");
}

Collector *collector_start(const Config *config, const char *name, gboolean shows_stderr,
                           int stop_fd, GError **error)
{
    g_auto(GStrv) command = collector_command(config, name, error);
    GPid pid = 0;
    int input = -1, output = -1;
    if (!command || !g_spawn_async_with_pipes(NULL, command, NULL,
                                              G_SPAWN_SEARCH_PATH |
                                                  (shows_stderr ? 0 : G_SPAWN_STDERR_TO_DEV_NULL),
                                              detach, NULL, &pid, &input, &output, NULL, error))
        return NULL;
    g_unix_set_fd_nonblocking(input, TRUE, NULL);

    g_autofree char *section = g_strconcat("collector ", name, NULL);
    g_autofree char *kind = g_ascii_strdown(config_get(config, section, "type", "collector"), -1);
    g_autoptr(Collector) collector = g_new0(Collector, 1);
    collector->kind = g_intern_string(kind);
    collector->protocol = protocol_new();
    collector->output.fd = output;
    collector->input = input;
    collector->pid = pid;
    return await_ready(collector, stop_fd, error) ? g_steal_pointer(&collector) : NULL;
}

/* Signal the collector only while its output is open: after that, its pid may have been reused. */
void collector_free(Collector *collector)
{
    struct pollfd output = {collector->output.fd};
    if (poll(&output, 1, 0) == 0)
        kill(-collector->pid, SIGTERM);
    close(collector->input);
    close(collector->output.fd);
    protocol_free(collector->protocol);
    g_free(collector);
}

gboolean collector_send(Collector *collector, const char *command)
{
    return line_send(collector->input, command);
}
