/* jouleryd: the node daemon. */
#include "cli/cli.h"
#include "node/daemon.h"

static const Usage USAGE = {
    .name = "jouleryd",
    .is_program = TRUE,
    .description =
        "Sets frequencies and power caps for jobs within the site's rules, undoes them however a\n"
        "job ends, and lets users read root's sensors. Its rules are in "
        "/etc/joulery/joulery.conf.\n"
        "It listens on a Unix socket alone, and restores the machine when it stops.",
    .examples = "  systemctl enable --now jouleryd\n"
                "  jouleryd --restore\n",
};

int main(int argc, char **argv)
{
    g_autofree char *sysroot = NULL;
    gboolean restores = FALSE;
    DaemonOptions options = {0};
    const GOptionEntry entries[] = {
        {"restore", 0, 0, G_OPTION_ARG_NONE, &restores, "Undo what a killed daemon left, and exit",
         NULL},
        {"private", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options.is_private},
        CLI_OPTION_SYSROOT(&sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    options.sysroot = sysroot;
    return (restores ? daemon_restore : daemon_run)(&options, &error) ? 0 : cli_fail(error);
}
