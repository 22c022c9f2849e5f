/* agents FIRST COUNT SECONDS TEMPLATE: emulates nodes' agents, which report through the real client
 * at the configured interval and hold the leases that they are given. Prints the replies' count. */
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "cluster/client/client.h"

/* The stand-in for squeue has a job running on each so many nodes. */
#define NODES_PER_JOB 10

static json_t *make_report(const json_t *template, int node)
{
    json_t *report = json_deep_copy(template);
    json_object_set_new(report, "node", json_sprintf("n%d", node));
    json_object_set_new(json_array_get(json_object_get(report, "jobs"), 0), "job_id",
                        json_sprintf("%d", 1 + (node - 1) / NODES_PER_JOB));
    return report;
}

static void hold(json_t *power, const json_t *lease)
{
    json_object_set(power, "grant", json_object_get(lease, "id"));
    json_object_set(power, "cap_w", json_object_get(lease, "cap_w"));
    json_object_set(power, "fallback_w", json_object_get(lease, "fallback_w"));
    double cap_w = json_get_number(power, "cap_w"), wanted_w = g_random_double_range(70, 170);
    json_object_set_new(power, "now_w", json_real(cap_w > 0 ? MIN(cap_w, wanted_w) : wanted_w));
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    g_autoptr(json_t) template = argc == 5 ? json_load_file(argv[4], 0, NULL) : NULL;
    if (!template || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 2;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int first = (int)strtol(argv[1], NULL, 10), n = (int)strtol(argv[2], NULL, 10), n_replies = 0;
    int64_t end_ns = clock_now_ns() + strtol(argv[3], NULL, 10) * NS_PER_S;

    g_autofree ControllerClient **uplinks = g_new(ControllerClient *, n);
    g_autofree json_t **reports = g_new(json_t *, n);
    g_autofree int64_t *due_ns = g_new(int64_t, n);
    for (int i = 0; i < n; i++) {
        if (!(uplinks[i] = controller_client_open(NULL)))
            return 1;
        reports[i] = make_report(template, first + i);
        due_ns[i] = clock_now_ns() +
                    (int64_t)(controller_client_address(uplinks[i])->report_s * 1e9 * i / n);
    }
    for (; clock_now_ns() < end_ns; g_usleep(5 * G_TIME_SPAN_MILLISECOND)) {
        for (int64_t i = 0, now_ns = clock_now_ns(); i < n; i++) {
            if (due_ns[i] > now_ns)
                continue;
            g_autoptr(json_t) reply =
                controller_client_ask(uplinks[i], "/v1/report", json_incref(reports[i]), NULL);
            hold(json_object_get(reports[i], "power"), json_object_get(reply, "lease"));
            due_ns[i] =
                clock_now_ns() + (int64_t)((reply ? json_get_number(reply, "again_s") : 1) * 1e9);
            n_replies += reply != NULL;
        }
    }
    printf("%d\n", n_replies);
    return 0;
}
