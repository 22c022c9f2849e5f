#include "cluster/client/address.h"

#include <string.h>

#include "base/error.h"
#include "base/users.h"

gboolean cluster_is_configured(const Config *config)
{
    return config_get(config, "cluster", "controller", NULL) != NULL;
}

void cluster_address_split(const char *text, const char **host, const char **port)
{
    gboolean is_bracketed = *text == '[';
    g_autofree char *name =
        g_strndup(text + is_bracketed, strcspn(text + is_bracketed, is_bracketed ? "]" : ":"));
    const char *colon = strchr(text + is_bracketed + strlen(name), ':');
    *host = g_intern_string(name);
    *port = g_intern_string(colon ? colon + 1 : CLUSTER_DEFAULT_PORT);
}

gboolean cluster_address_read(ClusterAddress *address, const Config *config, GError **error)
{
    if (!cluster_is_configured(config))
        return error_failed(error, "this machine is not part of a cluster (an administrator sets "
                                   "[cluster] controller in " CONFIG_SITE_FOLDER "/joulery.conf)");
    *address = (ClusterAddress){.report_s = 10};
    cluster_address_split(config_get(config, "cluster", "controller", ""), &address->host,
                          &address->port);
    address->munge_socket = config_get(config, "cluster", "munge-socket", NULL);
    const char *user = config_get(config, "cluster", "controller-user", CONFIG_CONTROLLER_USER);
    if (!user_find(user, &address->controller_uid))
        return error_input(error,
                           "%s: there is no user '%s' (name the one that the controller runs as)",
                           config_where(config, "cluster", "controller-user"), user);
    return config_get_quantity(config, "cluster", "report-interval", UNIT_S, &address->report_s,
                               error) &&
           ((address->report_s >= 0.5 && address->report_s <= 60) ||
            error_input(error, "%s: must be from 0.5s to 60s",
                        config_where(config, "cluster", "report-interval")));
}
