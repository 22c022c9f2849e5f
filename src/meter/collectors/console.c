#include "meter/collectors/console.h"

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "meter/collectors/collector.h"

/* An abstract address, named after the command so that unlike collectors of one name stay apart. */
static int attach(const Config *config, const char *name, int flags,
                  int (*join)(int, const struct sockaddr *, socklen_t))
{
    g_auto(GStrv) command = collector_command(config, name, NULL);
    g_autofree char *program = g_path_get_basename(command ? command[0] : name);
    g_autofree char *settings = command ? g_strjoinv("\n", command + 1) : NULL;
    g_autofree char *text = g_strjoin("\n", name, program, settings, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
    struct sockaddr_un address = {AF_UNIX};
    int length = g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                            "joulery-collector-%s", digest);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd >= 0 && join(fd, (struct sockaddr *)&address,
                        offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static int keep_if_trusted(int fd, gboolean trusts_anyone)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (fd < 0 || (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                   (trusts_anyone || peer.uid == 0 || peer.uid == geteuid())))
        return fd;
    close(fd);
    return -1;
}

static int bind_and_listen(int fd, const struct sockaddr *address, socklen_t length)
{
    return bind(fd, address, length) == 0 ? listen(fd, SOMAXCONN) : -1;
}

static int connect_to(int fd, const struct sockaddr *address, socklen_t length)
{
    return connect(fd, address, length);
}

int console_listen(const Config *config, const char *name)
{
    return attach(config, name, SOCK_NONBLOCK, bind_and_listen);
}

int console_accept(int listener)
{
    return keep_if_trusted(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK), FALSE);
}

int console_connect(const Config *config, const char *name)
{
    return keep_if_trusted(attach(config, name, 0, connect_to), geteuid() == 0);
}
