/* Passwords and tokens. */
#pragma once

#include <glib.h>

/* 192 random bits, in hexadecimal. */
char *secret_new_token(void);

/* 80 random bits that are easy to type: "k3mx-p7qa-9dhe-w2tn". */
char *secret_new_password(void);

/* A token's SHA-256, which is stored in its place. */
char *secret_digest(const char *token);

/* Compares in constant time. NULL equals nothing. */
gboolean secret_equals(const char *given, const char *secret);

/* A password's Argon2id hash, with its salt. */
char *secret_hash_password(const char *password, GError **error);

/* With a NULL hash it fails, but takes just as long, so that timing does not reveal which accounts
 * exist. */
gboolean secret_check_password(const char *password, const char *hash);
