/* AMD's HSMP mailbox: the interface to each EPYC socket's management firmware. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Anyone may open it to read. Setting needs it open for writing. */
#define HSMP_DEVICE "/dev/hsmp"

/* Each takes or gives milliwatts. */
typedef enum {
    HSMP_GET_POWER = 0x04,
    HSMP_SET_LIMIT = 0x05,
    HSMP_GET_LIMIT = 0x06,
    HSMP_GET_MAX_LIMIT = 0x07,
} HsmpMessage;

/* The kernel's struct hsmp_message, whose header older distributions lack. */
typedef struct {
    uint32_t id;
    uint16_t n_arguments, n_answers;
    uint32_t words[8];
    uint16_t socket;
} HsmpIoctl;

#define HSMP_EXCHANGE _IOWR(0xF8, 0, HsmpIoctl)

/* FALSE with errno set. */
gboolean hsmp_get(int fd, int socket, HsmpMessage message, double *power_w);
gboolean hsmp_set(int fd, int socket, HsmpMessage message, double power_w);
