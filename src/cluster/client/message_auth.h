/* What keeps messages to and from the controller from being forged or replayed.
 *
 * A client makes up a key, and sends it once in a MUNGE credential that only the controller's user
 * can open. That tells the controller who the client is. Each request, and its reply, then carries
 * a rising number and an HMAC under the key, which costs munged nothing.
 */
#pragma once

#include <glib.h>

#define MESSAGE_AUTH_KEY_SIZE 32

#define HEADER_CREDENTIAL "Joulery-Credential"
#define HEADER_SESSION "Joulery-Session"
#define HEADER_NUMBER "Joulery-Number"
#define HEADER_MAC "Joulery-Seal"

/* In place of a path, for a reply. */
#define MESSAGE_AUTH_REPLY "reply"
#define MESSAGE_AUTH_REFUSAL "refusal"

typedef struct {
    guint8 bytes[MESSAGE_AUTH_KEY_SIZE];
} SessionKey;

/* The public name of a key's session. */
char *message_auth_session(const SessionKey *key);

char *message_auth_make(const SessionKey *key, guint64 number, const char *path, const char *body,
                        size_t size);

/* `seal` may be NULL. */
gboolean message_auth_matches(const char *mac, const SessionKey *key, guint64 number,
                              const char *path, const char *body, size_t size);
