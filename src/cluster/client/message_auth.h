/* Authentication of the controller's requests and replies, against forgery and replay.
 *
 * A client generates a session key, and sends it once in a MUNGE credential that only the
 * controller's user can decode. The credential also tells the controller the client's uid. From
 * then on, each request and reply has a sequence number and an HMAC under the key, so munged is not
 * needed again.
 */
#pragma once

#include <glib.h>

#define MESSAGE_AUTH_KEY_SIZE 32

#define HEADER_CREDENTIAL "Joulery-Credential"
#define HEADER_SESSION "Joulery-Session"
#define HEADER_NUMBER "Joulery-Number"
#define HEADER_MAC "Joulery-Seal"

/* A reply's HMAC covers one of these in place of the path. */
#define MESSAGE_AUTH_REPLY "reply"
#define MESSAGE_AUTH_REFUSAL "refusal"

typedef struct {
    guint8 bytes[MESSAGE_AUTH_KEY_SIZE];
} SessionKey;

/* The session's id, which does not reveal its key. */
char *message_auth_session(const SessionKey *key);

char *message_auth_make(const SessionKey *key, guint64 number, const char *path, const char *body,
                        size_t size);

/* `mac` may be NULL. */
gboolean message_auth_matches(const char *mac, const SessionKey *key, guint64 number,
                              const char *path, const char *body, size_t size);
