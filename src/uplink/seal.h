/* What keeps messages to and from the controller from being forged or replayed.
 *
 * A client makes up a key, and sends it once in a MUNGE credential that only the controller's user
 * can open. That tells the controller who the client is. Each request, and its reply, then carries
 * a rising number and an HMAC under the key, which costs munged nothing.
 */
#pragma once

#include <glib.h>

#define SEAL_KEY_SIZE 32

#define HEADER_CREDENTIAL "Joulery-Credential"
#define HEADER_SESSION "Joulery-Session"
#define HEADER_NUMBER "Joulery-Number"
#define HEADER_SEAL "Joulery-Seal"

/* In place of a path, for a reply. */
#define SEAL_REPLY "reply"
#define SEAL_REFUSAL "refusal"

typedef struct {
    guint8 bytes[SEAL_KEY_SIZE];
} SealKey;

/* The public name of a key's session. */
char *seal_session(const SealKey *key);

char *seal_make(const SealKey *key, guint64 number, const char *path, const char *body,
                size_t size);

/* `seal` may be NULL. */
gboolean seal_matches(const char *seal, const SealKey *key, guint64 number, const char *path,
                      const char *body, size_t size);
