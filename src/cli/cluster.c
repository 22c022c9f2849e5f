#include "cli/cli.h"
#include "cluster/controller/controller.h"

static const Usage USAGE = {
    .name = "cluster",
    .description =
        "Runs the controller, beside slurmctld and as SlurmUser. It keeps the accounts, chooses\n"
        "jobs' settings, puts idle nodes to sleep and holds the power budget, as\n"
        "/etc/joulery/joulery.conf says. Jobs go on starting while it is away.",
    .examples =
        "  sudo -u slurm joulery cluster --advisory\n  systemctl enable --now joulery-cluster\n",
};

int main(int argc, char **argv)
{
    gboolean is_advisory = FALSE;
    const GOptionEntry entries[] = {{"advisory", 0, 0, G_OPTION_ARG_NONE, &is_advisory,
                                     "Only log what the budget would have done", NULL},
                                    {NULL}};
    g_autoptr(GError) error = NULL;
    return cli_parse(&USAGE, entries, &argc, &argv, &error) && controller_run(is_advisory, &error)
               ? 0
               : cli_fail(error);
}
