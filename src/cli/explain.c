/* Not a command: the helper that `joulery run` executes when a job with regions ends. */
#include "profile/explain/explain.h"
#include "cli/cli.h"

int main(int argc, char **argv)
{
    FILE *stream = argc == 2 ? fopen(argv[1], "re") : NULL;
    g_autoptr(Profile) profile = stream ? profile_read(stream) : NULL;
    if (stream)
        fclose(stream);
    if (!profile) {
        g_autoptr(GError) error = NULL;
        error_input(&error, "this helper takes a profile from 'joulery run'");
        return cli_fail(error);
    }
    g_autoptr(json_t) explained = explain_profile(profile);
    return cli_print_json(explained);
}
