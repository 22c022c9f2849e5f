#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "portal/portal.h"

static const Usage USAGE = {
    .name = "serve",
    .operands = "",
    .description =
        "Serves a page where people write code, run it in a sandbox, and see where the energy\n"
        "went. It prints a login link, whose token is $JOULERY_TOKEN if that is set. For a\n"
        "class, see 'joulery accounts' and the [portal] section of the configuration.",
    .examples = "  joulery serve\n"
                "  joulery serve --listen 127.0.0.1:9000 --data /srv/class\n",
};

/* A token that the user chose is not repeated, since standard output may be a log. */
static void greet(const Portal *portal, gboolean is_token_new)
{
    g_autofree char *url = portal_url(portal);
    printf("Open %s?token=%s\n", url, is_token_new ? portal->token : "$JOULERY_TOKEN");
    fflush(stdout);
    fprintf(stderr, "Serving %s on %s:%d\n", portal->settings->data, portal->listener.host,
            portal->listener.port);
    if (queue_obstacle(portal->queue))
        fprintf(stderr, "joulery: no code will be run, since %s\n", queue_obstacle(portal->queue));
    else
        fprintf(stderr, "%s\n", queue_description(portal->queue));
    if (!portal->listener.is_loopback && !portal->settings->url)
        cli_warn("passwords will cross the network in the clear; put a proxy with TLS in front");
}

static void stop(G_GNUC_UNUSED int signal_number)
{
    _exit(0);
}

int main(int argc, char **argv)
{
    g_autofree char *listen = NULL, *data = NULL, *token = g_strdup(g_getenv("JOULERY_TOKEN"));
    const GOptionEntry entries[] = {
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &listen,
         "The address to serve (default: 127.0.0.1:8790)", "HOST:PORT"},
        SETTINGS_OPTION_DATA(&data),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    g_unsetenv("JOULERY_TOKEN");

    signal(SIGPIPE, SIG_IGN);
    const PortalSettings *settings = portal_settings_load(data, listen, &error);
    const Portal *portal = settings ? portal_start(settings, token, &error) : NULL;
    if (!portal)
        return cli_fail(error);
    greet(portal, !token || !*token);

    /* No clean shutdown is needed, because the next server must recover from a kill anyway. */
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    for (;;)
        pause();
}
