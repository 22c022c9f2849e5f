/* Talking to jouleryd.
 *
 *     int daemon = daemon_connect_or_start(sysroot, error);
 *     g_autoptr(json_t) reply = daemon_ask(daemon, &request, error);
 *     close(daemon);     which undoes whatever was applied
 *
 * `sysroot` is a folder, or "" for the real machine.
 */
#pragma once

#include "base/protocol/request.h"

/* The sysroot for a client that has no --sysroot option: $JOULERY_SYSROOT, or else "". */
const char *daemon_usual_sysroot(void);

/* Where the socket and the journal are: $JOULERY_RUNTIME_DIR, else /run/joulery. A sysroot has a
 * folder of its own, so that an emulated machine is never confused with the real one. */
char *daemon_folder(const char *sysroot);

/* The file that exists while a malleable job is asked to checkpoint. */
char *daemon_resize_path(const char *sysroot, const char *job_id);

char *daemon_socket_path(const char *sysroot);

/* A close-on-exec socket, or -1 with errno set. Only root's daemon, or our own, is trusted. */
int daemon_connect(const char *sysroot);

/* If no daemon is running and the caller is root or uses a sysroot, this starts a private daemon,
 * which exits when its last client does. */
int daemon_connect_or_start(const char *sysroot, GError **error);

/* Sends a request and returns the reply, or NULL if it fails or the daemon refuses it. */
json_t *daemon_ask(int daemon, const Request *request, GError **error);
json_t *daemon_ask_with_file(int daemon, const Request *request, int *attached, GError **error);
