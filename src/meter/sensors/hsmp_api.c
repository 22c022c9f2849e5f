#include "meter/sensors/hsmp_api.h"

#include <sys/ioctl.h>

#define MW_PER_W 1e3

gboolean hsmp_get(int fd, int socket, HsmpMessage message, double *power_w)
{
    HsmpIoctl request = {.id = message, .n_answers = 1, .socket = (uint16_t)socket};
    if (ioctl(fd, HSMP_EXCHANGE, &request) != 0)
        return FALSE;
    *power_w = request.words[0] / MW_PER_W;
    return TRUE;
}

gboolean hsmp_set(int fd, int socket, HsmpMessage message, double power_w)
{
    HsmpIoctl request = {.id = message,
                         .n_arguments = 1,
                         .words = {(uint32_t)(power_w * MW_PER_W + 0.5)},
                         .socket = (uint16_t)socket};
    return ioctl(fd, HSMP_EXCHANGE, &request) == 0;
}
