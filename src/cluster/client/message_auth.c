#include "cluster/client/message_auth.h"

#include <string.h>

char *message_auth_session(const SessionKey *key)
{
    return message_auth_make(key, 0, "session", "", 0);
}

char *message_auth_make(const SessionKey *key, guint64 number, const char *path, const char *body,
                        size_t size)
{
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key->bytes, sizeof key->bytes);
    g_autofree char *head = g_strdup_printf("%" G_GUINT64_FORMAT " %s", number, path);
    g_hmac_update(hmac, (const guchar *)head, (gssize)strlen(head) + 1);
    g_hmac_update(hmac, (const guchar *)body, (gssize)size);
    return g_strdup(g_hmac_get_string(hmac));
}

/* Compares in constant time. */
gboolean message_auth_matches(const char *mac, const SessionKey *key, guint64 number,
                              const char *path, const char *body, size_t size)
{
    g_autofree char *right = message_auth_make(key, number, path, body, size);
    if (!mac || strlen(mac) != strlen(right))
        return FALSE;
    int difference = 0;
    for (size_t i = 0; right[i]; i++)
        difference |= mac[i] ^ right[i];
    return difference == 0;
}
