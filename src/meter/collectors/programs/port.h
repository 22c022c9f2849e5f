/* The line to an instrument: a serial port, or HOST:PORT over TCP. */
#pragma once

#include <glib.h>

/* A descriptor, or -1. A serial port is set to `baud`, 8N1, and is locked against other meters. */
int port_open(const char *device, int baud, GError **error);

gboolean port_send(int fd, const char *text, GError **error);
