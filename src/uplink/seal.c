#include "uplink/seal.h"

#include <string.h>

char *seal_session(const SealKey *key)
{
    return seal_make(key, 0, "session", "", 0);
}

char *seal_make(const SealKey *key, guint64 number, const char *path, const char *body, size_t size)
{
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key->bytes, sizeof key->bytes);
    g_autofree char *head = g_strdup_printf("%" G_GUINT64_FORMAT " %s", number, path);
    g_hmac_update(hmac, (const guchar *)head, (gssize)strlen(head) + 1);
    g_hmac_update(hmac, (const guchar *)body, (gssize)size);
    return g_strdup(g_hmac_get_string(hmac));
}

/* The time that it takes says nothing of where they differ. */
gboolean seal_matches(const char *seal, const SealKey *key, guint64 number, const char *path,
                      const char *body, size_t size)
{
    g_autofree char *right = seal_make(key, number, path, body, size);
    if (!seal || strlen(seal) != strlen(right))
        return FALSE;
    int difference = 0;
    for (size_t i = 0; right[i]; i++)
        difference |= seal[i] ^ right[i];
    return difference == 0;
}
