#include "cluster/agent/agent.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/protocol/client.h"

/* At most this many records are sent between two reports, so that a backlog cannot delay a report
 * until the lease expires. */
#define DELIVERIES_PER_REPORT 20
#define MAX_TRACE_BYTES (32 << 20)

typedef struct {
    ControllerClient *client;
    const char *node;
    int daemon, watch;
    gboolean may_have_records;
    double again_s;
} Agent;

static gboolean tell_daemon(const Agent *agent, const Request *request, GError **error)
{
    g_autoptr(json_t) reply = daemon_ask(agent->daemon, request, error);
    return reply != NULL;
}

static Request job_request(RequestType type, const char *id)
{
    Request request = request_new(type);
    g_strlcpy(request.job.id, id, sizeof request.job.id);
    request.job.exit_status = -1;
    return request;
}

static Settings read_settings(const json_t *values)
{
    Settings settings;
    for (Control control = 0; control < N_CONTROLS; control++)
        settings.values[control] = json_get_number(values, CONTROLS[control].name);
    return settings;
}

static gboolean pass_command(const Agent *agent, const json_t *command, GError **error)
{
    static const char *const verbs[N_REQUEST_TYPES] = {[REQUEST_JOB_SETTINGS] = "steer",
                                                       [REQUEST_JOB_TOTAL] = "total",
                                                       [REQUEST_JOB_RESIZE] = "resize",
                                                       [REQUEST_JOB_STOP] = "stop"};
    RequestType type = 0;
    while (type < N_REQUEST_TYPES &&
           g_strcmp0(verbs[type], json_get_string(command, "do", "")) != 0)
        type++;
    if (type == N_REQUEST_TYPES)
        return TRUE;
    Request request = job_request(type, json_get_string(command, "job_id", ""));
    request.settings = read_settings(json_object_get(command, "settings"));
    request.job.site_settings = read_settings(json_object_get(command, "site_settings"));
    request.job.attempt = (uint32_t)json_get_number(command, "attempt");
    request.job.n_cpus = (uint32_t)json_get_number(command, "cpus");
    request.job.n_node_cpus = (uint32_t)json_get_number(command, "node_cpus");
    request.job.n_nodes = (uint32_t)json_get_number(command, "nodes");
    request.job.energy_j = json_get_number(command, "energy_j");
    return tell_daemon(agent, &request, error);
}

/* A lease above the fallback cap is timed from when the report was sent, and one below it from
 * now. So whatever the network's delay, the node never holds more than the controller assumes. */
static gboolean pass_grant(const Agent *agent, const json_t *terms, int64_t sent_ns, GError **error)
{
    Request request = request_new(REQUEST_GRANT);
    GrantFields *grant = &request.grant;
    *grant = (GrantFields){.id = (uint64_t)json_get_number(terms, "id"),
                           .cap_w = json_get_number(terms, "cap_w"),
                           .fallback_w = json_get_number(terms, "fallback_w"),
                           .duration_s = json_get_number(terms, "duration_s"),
                           .is_for_idling = json_is_true(json_object_get(terms, "is_for_idling"))};
    grant->until_ns = (grant->cap_w < grant->fallback_w ? clock_now_ns() : sent_ns) +
                      (int64_t)(grant->duration_s * 1e9);
    return tell_daemon(agent, &request, error);
}

static gboolean report(Agent *agent, GError **error)
{
    Request request = request_new(REQUEST_STATUS);
    json_t *status = daemon_ask(agent->daemon, &request, error);
    if (!status)
        return FALSE;
    json_object_set_new(status, "node", json_text(agent->node));
    int64_t sent_ns = clock_now_ns();
    g_autoptr(json_t) reply = controller_client_ask(agent->client, "/v1/report", status, error);
    const json_t *terms = json_object_get(reply, "lease"),
                 *commands = json_object_get(reply, "orders");
    /* Settings go first, since the lease may be all that their job is waiting for. */
    for (size_t i = 0; i < json_array_size(commands); i++) {
        if (!pass_command(agent, json_array_get(commands, i), error))
            return FALSE;
    }
    if (!reply || (terms && !pass_grant(agent, terms, sent_ns, error)))
        return FALSE;
    agent->again_s = json_get_number(reply, "again_s");
    return TRUE;
}

/* Takes the descriptor. */
static json_t *read_trace(int fd)
{
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    if (fd >= 0)
        close(fd);
    if (!file || g_mapped_file_get_length(file) > MAX_TRACE_BYTES)
        return NULL;
    g_autofree char *text =
        g_strndup(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    return json_text(text);
}

/* A record leaves the spool only after the controller has it on disk, and the controller takes a
 * record only once. */
static gboolean deliver(Agent *agent, GError **error)
{
    for (int i = 0; agent->may_have_records && i < DELIVERIES_PER_REPORT; i++) {
        Request next = request_new(REQUEST_SPOOL_NEXT);
        int trace = -1;
        g_autoptr(json_t) delivery = daemon_ask_with_file(agent->daemon, &next, &trace, error);
        json_t *record = json_object_get(delivery, "record");
        if (!record) {
            agent->may_have_records = !delivery;
            return delivery != NULL;
        }
        json_object_set_new(record, "node", json_text(agent->node));
        json_object_set_new(delivery, "trace", read_trace(trace));
        g_autoptr(json_t) receipt =
            controller_client_ask(agent->client, "/v1/record", json_incref(delivery), error);
        Request drop = job_request(REQUEST_SPOOL_DROP, json_get_string(record, "id", ""));
        if (!receipt || !tell_daemon(agent, &drop, error))
            return FALSE;
        agent->again_s = i + 1 < DELIVERIES_PER_REPORT ? agent->again_s : 0;
    }
    return TRUE;
}

static void disconnect(Agent *agent)
{
    if (agent->daemon >= 0)
        close(agent->daemon);
    if (agent->watch >= 0)
        close(agent->watch);
    agent->daemon = agent->watch = -1;
}

static gboolean connect_daemon(Agent *agent, GError **error)
{
    const char *sysroot = daemon_usual_sysroot();
    Request watch = request_new(REQUEST_WATCH);
    agent->may_have_records = TRUE;
    if ((agent->daemon = daemon_connect(sysroot)) >= 0 &&
        (agent->watch = daemon_connect(sysroot)) >= 0 &&
        send(agent->watch, &watch, sizeof watch, MSG_NOSIGNAL) > 0)
        return TRUE;
    error_system(error, "cannot reach jouleryd");
    disconnect(agent);
    return FALSE;
}

static void wait_for_event(Agent *agent)
{
    char event[64];
    if (poll(&(struct pollfd){agent->watch, POLLIN}, 1, (int)(agent->again_s * 1e3)) <= 0)
        return;
    agent->may_have_records = TRUE;
    ssize_t size = 0;
    while ((size = recv(agent->watch, event, sizeof event, MSG_DONTWAIT)) > 0)
        continue;
    if (size == 0)
        disconnect(agent);
}

void agent_run(ControllerClient *client, const char *node)
{
    double report_s = controller_client_address(client)->report_s;
    Agent agent = {.client = client, .node = node, .daemon = -1, .watch = -1};
    g_autofree char *last_error = NULL;
    controller_client_set_timeout(client, MAX(REPORTS_PER_LEASE * report_s, 5));
    for (;;) {
        g_autoptr(GError) error = NULL;
        agent.again_s = report_s * g_random_double_range(0.5, 1);
        if (agent.daemon < 0 && !connect_daemon(&agent, &error))
            agent.again_s = MIN(agent.again_s / 4, 1);
        else if (report(&agent, &error))
            deliver(&agent, &error);

        const char *message = error ? error->message : NULL;
        if (g_strcmp0(message, last_error) != 0)
            g_printerr("joulery agent: %s\n", message ? message : "working again");
        g_free(last_error);
        last_error = g_strdup(message);
        wait_for_event(&agent);
    }
}
