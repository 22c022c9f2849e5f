#include "base/protocol/client.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/install.h"
#include "base/protocol/reply.h"
#include "base/subprocess.h"
#include "base/unix_socket.h"

#define START_ATTEMPTS 100
#define TIMEOUT_S 30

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

char *daemon_socket_path(const char *sysroot)
{
    g_autofree char *folder = daemon_folder(sysroot);
    return g_strconcat(folder, "/socket", NULL);
}

int daemon_connect(const char *sysroot)
{
    g_autofree char *path = daemon_socket_path(sysroot);
    UnixSocket where = {.name = path, .type = SOCK_SEQPACKET, .timeout_s = TIMEOUT_S};
    struct ucred peer;
    int fd = unix_socket_connect(&where, PEER_SAME_USER_OR_ROOT, &peer);
    if (fd < 0 || peer.pid != getpid())
        return fd;
    /* jouleryd discovers sensors with the same code as its clients, and must not ask itself. */
    close(fd);
    errno = EPERM;
    return -1;
}

static gboolean start_private(const char *sysroot, GError **error)
{
    g_autofree char *program = install_path("sbin", "jouleryd");
    g_autofree char *output = subprocess_output(
        (char *[]){program, "--private", "--sysroot", (char *)sysroot, NULL}, NULL, error);
    return output != NULL;
}

/* An idle private daemon may be exiting just as we connect, so it must answer a request first. */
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
