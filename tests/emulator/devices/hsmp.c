/* [hsmp NAME]: one socket behind /dev/hsmp, after the kernel's uapi/asm/amd_hsmp.h. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "devices.h"
#include "world.h"

#define MAX_SOCKETS 8

enum {
    GET_SOCKET_POWER = 4,
    SET_SOCKET_POWER_LIMIT,
    GET_SOCKET_POWER_LIMIT,
    GET_SOCKET_POWER_LIMIT_MAX,
};

typedef struct {
    guint32 msg_id;
    guint16 num_args, response_sz;
    guint32 args[8];
    guint16 sock_ind;
} Message;

typedef struct {
    Sensor *sensor;
    Load *load; /* which its limit caps; may be NULL */
    guint32 limit_mw, least_mw, most_mw;
} Socket;

static Socket sockets[MAX_SOCKETS];

/* The firmware clips a limit, and never refuses one. */
static void set_limit(Socket *socket, guint32 limit_mw)
{
    socket->limit_mw = CLAMP(limit_mw, socket->least_mw, socket->most_mw);
    if (socket->load)
        socket->load->cap_w = socket->limit_mw / 1e3;
    world_changed();
}

static int exchange(unsigned request, void *argument, int access_mode)
{
    Message *message = argument;
    if (request != _IOWR(0xF8, 0, Message))
        return ENOTTY;
    if (message->msg_id < GET_SOCKET_POWER || message->msg_id > GET_SOCKET_POWER_LIMIT_MAX)
        return ENOMSG;
    gboolean sets = message->msg_id == SET_SOCKET_POWER_LIMIT;
    if (access_mode == (sets ? O_RDONLY : O_WRONLY))
        return EPERM;
    if (message->num_args != sets || message->response_sz != !sets)
        return EINVAL;
    if (message->sock_ind >= MAX_SOCKETS || !sockets[message->sock_ind].sensor)
        return ENODEV;

    Socket *socket = &sockets[message->sock_ind];
    if (socket->sensor->error)
        return socket->sensor->error;
    if (sets)
        set_limit(socket, message->args[0]);
    else if (message->msg_id == GET_SOCKET_POWER)
        message->args[0] = (guint32)(1e3 * sensor_read_w(socket->sensor));
    else
        message->args[0] =
            message->msg_id == GET_SOCKET_POWER_LIMIT ? socket->limit_mw : socket->most_mw;
    return 0;
}

static int show_limit(void *socket, GString *out)
{
    g_string_printf(out, "%u\n", ((Socket *)socket)->limit_mw);
    return 0;
}

void hsmp_build(const Section *section)
{
    int number = (int)section_number(section, "socket", 0) % MAX_SOCKETS;
    sockets[number] = (Socket){sensor_build(section, section->id, 1),
                               load_named(section_text(section, "load", "")),
                               .least_mw = (guint32)(1e3 * section_number(section, "min_w", 0)),
                               .most_mw = (guint32)(1e3 * section_number(section, "max_w", 280))};
    set_limit(&sockets[number], (guint32)(1e3 * section_number(section, "limit_w", 280)));
    *tree_file("/emulator/hsmp/%d/limit", number) =
        (File){0444, show_limit, .data = &sockets[number]};
    *tree_file("/dev/hsmp") = (File){0644, .ioctl = exchange};
}
