#include "cli/cli.h"
#include "cli/views/cluster_view.h"
#include "cluster/client/fetch.h"

static const Usage USAGE = {
    .name = "budget",
    .operands = "[POWER | HH:MM=POWER,... | off]",
    .max_operands = 1,
    .description = "Shows the cluster's power budget and how much of it is granted and drawn. An "
                   "administrator\n"
                   "can change it, to one figure or to one for each time of day. That lasts "
                   "through restarts,\n"
                   "until --reset. A budget that cannot be held is refused.",
    .examples = "  joulery budget\n"
                "  joulery budget 450kW\n"
                "  joulery budget 08:00=400kW,20:00=550kW\n"
                "  joulery budget --explain 4711\n",
};

int main(int argc, char **argv)
{
    g_autofree char *job = NULL;
    gboolean json = FALSE, resets = FALSE;
    const GOptionEntry entries[] = {
        {"explain", 0, 0, G_OPTION_ARG_FILENAME, &job,
         "Say why a job waits, or why it got its size and cap", "JOB"},
        {"reset", 0, 0, G_OPTION_ARG_NONE, &resets, "Go back to the configuration's budget", NULL},
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        (!!job + resets + (argc > 1) > 1 &&
         !error_input(&error, "give only one of a budget, --reset and --explain")))
        return cli_fail(error);

    gboolean sets = resets || argc > 1;
    g_autoptr(ControllerClient) client = controller_client_open(&error);
    if (!client)
        return cli_fail(error);
    g_autoptr(json_t) reply = fetch_settled(
        client,
        job    ? "/v1/explain"
        : sets ? "/v1/budget/set"
               : "/v1/budget",
        json_pack("{so* so*}", "job_id", json_text(job), "budget", json_text(argv[1])), &error);
    if (!reply)
        return cli_fail(error);
    if (json)
        return cli_print_json(reply);
    if (job)
        puts(json_get_string(reply, "explanation", ""));
    else
        budget_print(reply, sets, stdout);
    return cli_done();
}
