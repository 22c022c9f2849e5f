#include "cluster/agent/agent.h"
#include "cli/cli.h"
#include "meter/usage/launch.h"

static const Usage USAGE = {
    .name = "agent",
    .description =
        "Runs on each of a cluster's nodes, as the user that [cluster] agent-user names. It "
        "reports\n"
        "to the controller, hands jouleryd the jobs' settings and the node's cap, and delivers\n"
        "finished records.",
    .examples =
        "  sudo -u joulery joulery agent --node n17\n  systemctl enable --now joulery-agent\n",
};

int main(int argc, char **argv)
{
    g_autofree char *node = NULL;
    const GOptionEntry entries[] = {{"node", 0, 0, G_OPTION_ARG_FILENAME, &node,
                                     "The node's name in Slurm (default: its host name)", "NAME"},
                                    {NULL}};
    g_autoptr(GError) error = NULL;
    g_autoptr(ControllerClient) client = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !(client = controller_client_open(&error)))
        return cli_fail(error);
    agent_run(client, node ? node : launch_node_name());
}
