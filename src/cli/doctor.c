#include "cluster/controller/doctor.h"
#include "cli/cli.h"

static const Usage USAGE = {
    .name = "doctor",
    .description =
        "Checks joulery.conf, Slurm's configuration, the controller and the nodes, and names each\n"
        "line that is missing. It changes nothing. Run it on slurmctld's machine. The exit status "
        "is\n"
        "1 if anything is wrong.",
    .examples = "  joulery doctor\n",
};

int main(int argc, char **argv)
{
    gboolean json = FALSE, is_well = TRUE;
    const GOptionEntry entries[] = {CLI_OPTION_JSON(&json), {NULL}};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);

    g_autoptr(json_t) document = json_pack("{so}", "checks", doctor_examine());
    const json_t *checks = json_object_get(document, "checks");
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        const char *remedy = json_get_string(check, "remedy", NULL);
        is_well &= !remedy;
        if (!json)
            printf("%-7s%s\n", remedy ? "FAILS" : "ok", json_get_string(check, "check", ""));
        if (!json && remedy)
            printf("         %s\n", remedy);
    }
    return (json ? cli_print_json(document) : cli_done()) || !is_well;
}
