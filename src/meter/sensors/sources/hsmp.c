/* Each EPYC socket's power, through AMD's HSMP mailbox, which anyone may read. */
#include <errno.h>
#include <fcntl.h>

#include "meter/sensors/hsmp_api.h"
#include "meter/sensors/source.h"

#define PERIOD_NS (50 * NS_PER_MS)

static gboolean hsmp_read(gpointer state, guint index, Reading *reading)
{
    return hsmp_get(GPOINTER_TO_INT(state), (int)index, HSMP_GET_POWER, &reading->power_w);
}

static void declare(Discovery *discovery, int socket, const char *denied)
{
    discovery_add(discovery,
                  (Channel){.name = channel_text("hsmp%d", socket),
                            .part = channel_text("cpu/%d", socket),
                            .denied = denied,
                            .remedy = denied ? "have an administrator enable HSMP in the firmware "
                                               "and make " HSMP_DEVICE " readable"
                                             : NULL,
                            .kind = CHANNEL_POWER,
                            .refresh_ns = PERIOD_NS,
                            .period_ns = PERIOD_NS});
}

static gboolean hsmp_is_present(const Discovery *discovery)
{
    return (discovery->wants_duplicates || !channels_have_sensor(discovery->earlier, "cpu")) &&
           !sysroot_is_capture(discovery->root) &&
           sysroot_access(discovery->root, HSMP_DEVICE) != ENOENT;
}

static gpointer hsmp_open(Discovery *discovery)
{
    int fd = sysroot_open_device(discovery->root, HSMP_DEVICE, O_RDONLY), cause = errno;
    for (int socket = 0; socket < MAX(discovery->machine->sockets, 1); socket++) {
        gboolean answers = fd >= 0 && hsmp_read(GINT_TO_POINTER(fd), socket, &(Reading){0});
        declare(discovery, socket, answers ? NULL : g_strerror(fd < 0 ? cause : errno));
    }
    return GINT_TO_POINTER(fd);
}

static void hsmp_predict(Discovery *discovery)
{
    for (int socket = 0; socket < MAX(discovery->machine->sockets, 1); socket++)
        declare(discovery, socket, NULL);
}

static void hsmp_close(gpointer state)
{
    sysroot_close(GPOINTER_TO_INT(state));
}

const Source HSMP_SOURCE = {
    .name = "hsmp",
    .blocks = TRUE,
    .is_present = hsmp_is_present,
    .open = hsmp_open,
    .predict = hsmp_predict,
    .read = hsmp_read,
    .close = hsmp_close,
};
