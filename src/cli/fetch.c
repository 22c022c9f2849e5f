/* What the store runs when a job id is not among its own: prints the folder of a copy. */
#include "uplink/fetch.h"
#include "cli/cli.h"

static const Usage USAGE = {
    .name = "fetch",
    .operands = "JOB",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Copies a job's run from the controller. Prints nothing outside a cluster.",
    .examples = "  joulery-fetch 4711\n",
};

int main(int argc, char **argv)
{
    gboolean is_brief = FALSE;
    const GOptionEntry entries[] = {
        {"no-traces", 0, 0, G_OPTION_ARG_NONE, &is_brief, "Copy only the records", NULL}, {NULL}};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    g_autoptr(Config) config = config_load("", CONFIG_SITE, NULL);
    if (!config || !cluster_is_configured(config))
        return 0;
    g_autoptr(Uplink) uplink = uplink_open(&error);
    g_autofree char *folder = uplink ? fetch_job(uplink, argv[1], !is_brief, &error) : NULL;
    fputs(folder ? folder : error->message, stdout);
    return folder ? cli_done() : error->code;
}
