/* The bytes that have crossed this machine's network adapters. */
#pragma once

#include "meter/sensors/sysroot.h"

typedef struct Network Network;

Network *network_open(Sysroot *root);
void network_close(Network *network);

/* Since the first call. Leaves both alone where the kernel does not say. */
void network_read(Network *network, int64_t *received_bytes, int64_t *sent_bytes);
