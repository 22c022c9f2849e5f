/* Slurm's ResumeProgram. It runs the site's own resume program on each node, once the budget has
 * room for that node to boot. */
#include <sys/wait.h>

#include "base/hostlist.h"
#include "cli/cli.h"
#include "cluster/client/client.h"

static const Usage USAGE = {
    .name = "boot",
    .operands = "NODES [FEATURES]",
    .min_operands = 1,
    .max_operands = 2,
    .description =
        "Runs [sleep] resume on the nodes, once the controller has freed their peak power.",
    .examples = "  ResumeProgram=/usr/local/libexec/joulery/joulery-boot\n",
};

/* Slurm has given up on the nodes long before this. */
#define PATIENCE_S 1800

static gboolean resume(const char *program, json_t *nodes, char *features, GError **error)
{
    g_auto(GStrv) names = json_to_strv(nodes);
    g_autofree char *list = hostlist_compress(names);
    return !*names || g_spawn_async(NULL, (char *[]){(char *)program, list, features, NULL}, NULL,
                                    G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, NULL, error);
}

/* With no controller, it is safe to boot: raised leases soon end, and the fallback caps leave
 * room for all nodes. */
static gboolean boot(ControllerClient *client, const char *program, char **operands, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(operands[0], error);
    if (!names)
        return FALSE;
    g_autoptr(json_t) waiting = json_object();
    for (char **name = names; *name; name++)
        json_object_set(waiting, *name, json_true());
    double report_s = controller_client_address(client)->report_s;
    gint64 began_us = g_get_monotonic_time(), heard_us = began_us;
    controller_client_set_timeout(client, REPORTS_PER_LEASE * report_s);
    while (json_object_size(waiting) > 0) {
        g_autoptr(json_t) reply =
            controller_client_ask(client, "/v1/nodes/boot",
                                  json_pack("{so}", "nodes", json_join_keys(waiting, ",")), NULL);
        gint64 now_us = g_get_monotonic_time();
        heard_us = reply ? now_us : heard_us;
        if (now_us - began_us > PATIENCE_S * G_TIME_SPAN_SECOND)
            return error_failed(error, "the budget has had no room to boot %s", operands[0]);
        gboolean is_alone = (double)(now_us - heard_us) / 1e6 > (REPORTS_PER_LEASE + 1) * report_s;
        g_autoptr(json_t) cleared =
            is_alone ? json_array() : json_incref(json_object_get(reply, "nodes"));
        for (char **name = names; is_alone && *name; name++) {
            if (json_object_get(waiting, *name))
                json_array_append_new(cleared, json_string(*name));
        }
        if (!resume(program, cleared, operands[1], error))
            return FALSE;
        for (size_t i = 0; i < json_array_size(cleared); i++)
            json_object_del(waiting, json_string_value(json_array_get(cleared, i)));
        if (json_object_size(waiting) > 0)
            g_usleep((gulong)(report_s * 1e5));
    }
    while (wait(NULL) > 0)
        continue;
    return TRUE;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ControllerClient) client = NULL;
    g_autoptr(Config) config = NULL;
    if (!cli_parse(&USAGE, (GOptionEntry[]){{NULL}}, &argc, &argv, &error) ||
        !(config = config_load("", CONFIG_SITE, &error)) ||
        !(client = controller_client_open(&error)))
        return cli_fail(error);
    const char *program = config_get(config, "sleep", "resume", NULL);
    if (!program)
        error_input(&error, "set [sleep] resume in joulery.conf to the program that starts nodes");
    return program && boot(client, program, argv + 1, &error) ? 0 : cli_fail(error);
}
