#include "base/protocol/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/install.h"
#include "base/protocol/reply.h"

#define START_ATTEMPTS 100
#define PATIENCE_S 30

const char *daemon_usual_sysroot(void)
{
    const char *sysroot = g_getenv("JOULERY_SYSROOT");
    return sysroot ? sysroot : "";
}

char *daemon_folder(const char *sysroot)
{
    const char *chosen = g_getenv("JOULERY_RUNTIME_DIR");
    if (chosen && *chosen)
        return g_strdup(chosen);
    if (!*sysroot)
        return g_strdup("/run/joulery");
    g_autofree char *real = realpath(sysroot, NULL);
    return g_strdup_printf("/tmp/joulery-%08x", g_str_hash(real ? real : sysroot));
}

char *daemon_resize_path(const char *sysroot, const char *job_id)
{
    g_autofree char *folder = daemon_folder(sysroot);
    return g_strconcat(folder, "/resize-", job_id, NULL);
}

gboolean daemon_address(const char *sysroot, struct sockaddr_un *address)
{
    g_autofree char *folder = daemon_folder(sysroot);
    *address = (struct sockaddr_un){AF_UNIX};
    errno = ENAMETOOLONG;
    return g_snprintf(address->sun_path, sizeof address->sun_path, "%s/socket", folder) <
           (int)sizeof address->sun_path;
}

static gboolean is_trusted(int fd)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return FALSE;
    /* The daemon looks for sensors as anyone does, and must not wait for itself. */
    errno = EPERM;
    return (peer.uid == 0 || peer.uid == geteuid()) && peer.pid != getpid();
}

int daemon_connect(const char *sysroot)
{
    struct sockaddr_un address;
    struct timeval patience = {PATIENCE_S};
    int fd =
        daemon_address(sysroot, &address) ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 && is_trusted(fd))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static gboolean start_private(const char *sysroot, GError **error)
{
    g_autofree char *program = install_path("sbin", "jouleryd");
    char *command[] = {program, "--private", "--sysroot", (char *)sysroot, NULL};
    g_autofree char *complaint = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &complaint,
                      &status, error))
        return FALSE;
    return status == 0 || error_failed(error, "%s", g_strchomp(complaint));
}

/* A daemon that was idle may be ending just as we connect, so it has to answer before it counts. */
static int connect_and_greet(const char *sysroot)
{
    int fd = daemon_connect(sysroot);
    Request greeting = request_new(REQUEST_RELEASE);
    g_autoptr(json_t) reply = fd < 0 ? NULL : daemon_ask(fd, &greeting, NULL);
    if (fd >= 0 && !reply)
        close(fd);
    return reply ? fd : -1;
}

int daemon_connect_or_start(const char *sysroot, GError **error)
{
    gboolean may_start = geteuid() == 0 || *sysroot;
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        int fd = may_start ? connect_and_greet(sysroot) : daemon_connect(sysroot);
        if (fd >= 0)
            return fd;
        if (!may_start) {
            error_failed(error, "that takes root, or jouleryd, which is not running here (ask an "
                                "administrator to start it)");
            return -1;
        }
        g_usleep(attempt * G_TIME_SPAN_MILLISECOND);
        if (!start_private(sysroot, error))
            return -1;
    }
    error_failed(error, "jouleryd does not answer (see its log)");
    return -1;
}

json_t *daemon_ask_with_file(int daemon, const Request *request, int *attached, GError **error)
{
    g_autoptr(json_t) reply = send(daemon, request, sizeof *request, MSG_NOSIGNAL) > 0
                                  ? reply_receive(daemon, attached)
                                  : NULL;
    const char *refusal =
        reply ? json_get_string(reply, "error", NULL) : "jouleryd went away without an answer";
    if (!refusal)
        return g_steal_pointer(&reply);
    error_failed(error, "%s", refusal);
    return NULL;
}

json_t *daemon_ask(int daemon, const Request *request, GError **error)
{
    return daemon_ask_with_file(daemon, request, NULL, error);
}
