/* What find_run.c executes for a job id: copies the job, and prints the folder of the copy. */
#include "cluster/client/fetch.h"
#include "cli/cli.h"
#include "cli/views/summary_view.h"

static const Usage USAGE = {
    .name = "fetch",
    .operands = "JOB",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Copies a job's run from the controller. Prints nothing outside a cluster.",
    .examples = "  joulery-fetch 4711\n",
};

/* srun can end before the controller has heard that its job is ending. */
#define LINE_ATTEMPTS 30

/* Prints the job's energy at the end of srun. The user is waiting, so each request gets one
 * second. */
static int print_line(ControllerClient *client, const char *job_id)
{
    controller_client_set_timeout(client, 1);
    g_autoptr(json_t) accounts = NULL;
    const json_t *summary = NULL;
    for (int i = 0; i < LINE_ATTEMPTS && !summary; i++) {
        g_usleep(i ? 100 * G_TIME_SPAN_MILLISECOND : 0);
        json_decref(accounts);
        if (!(accounts = fetch_settled(client, "/v1/acct",
                                       json_pack("{ss s{}}", "job_id", job_id, "tariff"), NULL)))
            break;
        const json_t *jobs = json_object_get(accounts, "jobs");
        summary = json_array_get(jobs, json_array_size(jobs) - 1);
    }
    RunFigures figures = figures_read(summary);
    if (summary)
        summary_print_job_line(summary, &figures, stdout);
    return cli_done();
}

int main(int argc, char **argv)
{
    gboolean is_brief = FALSE, wants_line = FALSE;
    const GOptionEntry entries[] = {
        {"no-traces", 0, 0, G_OPTION_ARG_NONE, &is_brief, "Copy only the records", NULL},
        {"line", 0, 0, G_OPTION_ARG_NONE, &wants_line, "Print its energy instead, or nothing",
         NULL},
        {NULL}};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    g_autoptr(Config) config = config_load("", CONFIG_SITE, NULL);
    if (!config || !cluster_is_configured(config))
        return 0;
    g_autoptr(ControllerClient) client = controller_client_open(&error);
    if (client && wants_line)
        return print_line(client, argv[1]);
    g_autofree char *folder = client ? fetch_job(client, argv[1], !is_brief, &error) : NULL;
    fputs(folder ? folder : error->message, stdout);
    return folder ? cli_done() : error->code;
}
