#include "portal/secrets.h"

#include <sodium.h>
#include <string.h>

#include "base/error.h"

#define TOKEN_BYTES 24
#define HASH_PASSES 2
#define HASH_MEMORY (19 << 20)

/* One hash at a time, so that a class that logs in cannot use up the CPUs and the memory. */
static GMutex hashing;

static void start_sodium(void)
{
    if (sodium_init() < 0)
        g_error("libsodium cannot start");
}

static char *to_hex(const unsigned char *bytes, size_t n)
{
    return sodium_bin2hex(g_malloc(2 * n + 1), 2 * n + 1, bytes, n);
}

char *secret_new_token(void)
{
    unsigned char bytes[TOKEN_BYTES];
    start_sodium();
    randombytes_buf(bytes, sizeof bytes);
    return to_hex(bytes, sizeof bytes);
}

char *secret_new_password(void)
{
    static const char letters[] = "abcdefghijkmnpqrstuvwxyz23456789";
    char *password = g_strdup("....-....-....-....");
    start_sodium();
    for (char *place = password; (place = strchr(place, '.'));)
        *place = letters[randombytes_uniform(strlen(letters))];
    return password;
}

char *secret_digest(const char *token)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)token, strlen(token));
    return to_hex(digest, sizeof digest);
}

gboolean secret_equals(const char *given, const char *secret)
{
    if (!given || !secret)
        return FALSE;
    g_autofree char *a = secret_digest(given), *b = secret_digest(secret);
    return sodium_memcmp(a, b, strlen(a)) == 0;
}

char *secret_hash_password(const char *password, GError **error)
{
    char hash[crypto_pwhash_STRBYTES];
    start_sodium();
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&hashing);
    if (crypto_pwhash_str(hash, password, strlen(password), HASH_PASSES, HASH_MEMORY) == 0)
        return g_strdup(hash);
    error_failed(error, "there is no memory to hash a password in");
    return NULL;
}

gboolean secret_check_password(const char *password, const char *hash)
{
    if (!hash) {
        g_free(secret_hash_password(password, NULL));
        return FALSE;
    }
    start_sodium();
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&hashing);
    return crypto_pwhash_str_verify(hash, password, strlen(password)) == 0;
}
