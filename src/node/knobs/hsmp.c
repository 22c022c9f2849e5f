/* Each EPYC socket's power limit, through AMD's HSMP mailbox. AMD has no limits in powercap.
 *
 * The firmware refuses nothing: it clips a limit to what the socket can do.
 */
#include <fcntl.h>

#include "base/error.h"
#include "meter/channel.h"
#include "meter/sensors/hsmp_api.h"
#include "node/knobs/knob.h"

#define MAX_SOCKETS 8

extern const KnobDriver HSMP_DRIVER;

static gboolean get(Sysroot *root, int socket, HsmpMessage message, double *power_w)
{
    int fd = sysroot_open_device(root, HSMP_DEVICE, O_RDONLY);
    gboolean has_answer = fd >= 0 && hsmp_get(fd, socket, message, power_w);
    sysroot_close(fd);
    return has_answer;
}

static gboolean limit_read(const Knob *knob, double *value)
{
    return get(knob->root, GPOINTER_TO_INT(knob->device), HSMP_GET_LIMIT, value);
}

static gboolean limit_write(const Knob *knob, double value, G_GNUC_UNUSED gboolean is_strict,
                            G_GNUC_UNUSED char *const *saved, GError **error)
{
    int fd = sysroot_open_device(knob->root, HSMP_DEVICE, O_WRONLY);
    gboolean is_set = fd >= 0 && hsmp_set(fd, GPOINTER_TO_INT(knob->device), HSMP_SET_LIMIT, value);
    sysroot_close(fd);
    return is_set || error_system(error, HSMP_DEVICE " refused %g W for %s", value, knob->part);
}

static GStrv limit_save(const Knob *knob, GError **error)
{
    double limit_w = 0;
    if (limit_read(knob, &limit_w))
        return knob_save_value(knob, limit_w);
    error_system(error, "cannot read the limit of %s from " HSMP_DEVICE, knob->part);
    return NULL;
}

static void hsmp_discover(Sysroot *root, GPtrArray *knobs)
{
    double max_w = 0, limit_w = 0;
    for (int socket = 0; socket < MAX_SOCKETS && get(root, socket, HSMP_GET_MAX_LIMIT, &max_w) &&
                         get(root, socket, HSMP_GET_LIMIT, &limit_w);
         socket++)
        knobs_add(knobs, &HSMP_DRIVER, root,
                  (Knob){.control = CONTROL_CPU_CAP,
                         .id = channel_text("hsmp/cpu/%d", socket),
                         .part = channel_text("cpu/%d", socket),
                         .min = 1,
                         .max = max_w,
                         .step = 1,
                         .floor = KNOB_CAP_FLOOR * limit_w,
                         .scale = 1e3,
                         .device = GINT_TO_POINTER(socket)});
}

const KnobDriver HSMP_DRIVER = {.discover = hsmp_discover,
                                .read = limit_read,
                                .write = limit_write,
                                .save = limit_save,
                                .restore = knob_restore_value};
