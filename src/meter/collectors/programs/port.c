#include "meter/collectors/programs/port.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "base/error.h"

#define CONNECT_TIMEOUT_S 5

/* The previous run's meter may be about to release the port. */
#define LOCK_ATTEMPTS 20
#define LOCK_PAUSE_US 10000

static gboolean lock(int fd)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return TRUE;
        g_usleep(LOCK_PAUSE_US);
    }
    return FALSE;
}

static gboolean set_up(int fd, const char *path, int baud, GError **error)
{
    struct termios settings;
    if (!lock(fd))
        return error_failed(error, "%s is in use by another meter", path);
    if (tcgetattr(fd, &settings) != 0)
        return error_system(error, "%s is not a serial port", path);
    cfmakeraw(&settings);
    settings.c_cflag |= CLOCAL | CREAD;
    if (cfsetspeed(&settings, (speed_t)baud) != 0 || tcsetattr(fd, TCSANOW, &settings) != 0)
        return error_system(error, "cannot set %s to %d baud", path, baud);
    tcflush(fd, TCIFLUSH);
    return TRUE;
}

static int open_serial(const char *path, int baud, GError **error)
{
    int fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        error_system(error, "cannot open %s", path);
    if (fd < 0 || set_up(fd, path, baud, error))
        return fd;
    close(fd);
    return -1;
}

static int open_tcp(const char *device, const char *colon, GError **error)
{
    g_autofree char *host = g_strdelimit(g_strndup(device, (gsize)(colon - device)), "[]", ' ');
    struct addrinfo *found = NULL;
    int status = getaddrinfo(g_strstrip(host), colon + 1,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        error_failed(error, "cannot find %s: %s", device, gai_strerror(status));
        return -1;
    }
    int fd = -1, cause = 0;
    for (const struct addrinfo *at = found; at && fd < 0; at = at->ai_next) {
        fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct timeval timeout = {CONNECT_TIMEOUT_S};
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
        if (fd >= 0 && connect(fd, at->ai_addr, at->ai_addrlen) != 0) {
            cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
            close(fd);
            fd = -1;
        }
    }
    freeaddrinfo(found);
    errno = cause;
    if (fd < 0)
        error_system(error, "cannot connect to %s", device);
    return fd;
}

int port_open(const char *device, int baud, GError **error)
{
    const char *colon = *device == '/' ? NULL : strrchr(device, ':');
    return colon ? open_tcp(device, colon, error) : open_serial(device, baud, error);
}

gboolean port_send(int fd, const char *text, GError **error)
{
    return write(fd, text, strlen(text)) == (ssize_t)strlen(text) ||
           error_system(error, "cannot write to the device");
}
