#include "meter/collectors/console.h"

#include <unistd.h>

#include "base/unix_socket.h"
#include "meter/collectors/collector.h"

/* An abstract socket name. It includes a digest of the command, so that collectors with the same
 * name and different settings do not collide. */
static char *socket_name(const Config *config, const char *name)
{
    g_auto(GStrv) command = collector_command(config, name, NULL);
    g_autofree char *program = g_path_get_basename(command ? command[0] : name);
    g_autofree char *settings = command ? g_strjoinv("\n", command + 1) : NULL;
    g_autofree char *text = g_strjoin("\n", name, program, settings, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
    return g_strconcat("joulery-collector-", digest, NULL);
}

int console_listen(const Config *config, const char *name)
{
    g_autofree char *address = socket_name(config, name);
    UnixSocket where = {.name = address, .is_abstract = TRUE, .type = SOCK_STREAM | SOCK_NONBLOCK};
    return unix_socket_listen(&where);
}

int console_accept(int listener)
{
    return unix_socket_accept(listener, SOCK_NONBLOCK, PEER_SAME_USER_OR_ROOT, NULL);
}

int console_connect(const Config *config, const char *name)
{
    g_autofree char *address = socket_name(config, name);
    UnixSocket where = {.name = address, .is_abstract = TRUE, .type = SOCK_STREAM};
    return unix_socket_connect(&where, geteuid() == 0 ? PEER_ANY_USER : PEER_SAME_USER_OR_ROOT,
                               NULL);
}
