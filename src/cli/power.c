#include <string.h>

#include "cli/cli.h"
#include "cli/views/cluster_view.h"
#include "cluster/client/client.h"

static const Usage USAGE = {
    .name = "power",
    .operands = "status | suspend NODES | resume NODES | history [NODES]",
    .max_operands = 2,
    .description =
        "Shows each node's state, power and cap, and who has suspended and resumed it. An\n"
        "administrator can suspend idle nodes, which Slurm wakes when a job needs them, and "
        "resume\n"
        "them, also after they have failed to wake.",
    .examples = "  joulery power status\n"
                "  joulery power suspend --hold n[17-32]\n"
                "  joulery power history n17\n",
};

static const struct {
    const char *verb, *path;
    int least, most; /* operands after it */
    void (*print)(const json_t *reply, FILE *stream);
} VERBS[] = {
    {"status", "/v1/nodes", 0, 0, nodes_print},
    {"history", "/v1/history", 0, 1, history_print},
    {"suspend", "/v1/nodes/command", 1, 1},
    {"resume", "/v1/nodes/command", 1, 1},
};

int main(int argc, char **argv)
{
    gboolean json = FALSE, holds = FALSE;
    const GOptionEntry entries[] = {
        {"hold", 0, 0, G_OPTION_ARG_NONE, &holds,
         "Keep suspended nodes from jobs until they are resumed", NULL},
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    const char *verb = argc > 1 ? argv[1] : "status", *nodes = argc > 2 ? argv[2] : NULL;
    size_t i = 0;
    while (i < G_N_ELEMENTS(VERBS) && strcmp(VERBS[i].verb, verb) != 0)
        i++;
    if (i == G_N_ELEMENTS(VERBS) || !!nodes < VERBS[i].least || !!nodes > VERBS[i].most) {
        error_input(&error, "power: give %s", USAGE.operands);
        return cli_fail(error);
    }

    g_autoptr(json_t) reply = controller_client_ask_once(
        VERBS[i].path,
        json_pack("{ss so* sb}", "action", verb, "nodes", json_text(nodes), "hold", holds), &error);
    if (!reply)
        return cli_fail(error);
    if (json)
        return cli_print_json(reply);
    if (VERBS[i].print)
        VERBS[i].print(reply, stdout);
    else
        printf("Slurm has been told to %s %s; see 'joulery power status'.\n", verb, nodes);
    return cli_done();
}
