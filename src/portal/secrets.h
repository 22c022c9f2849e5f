/* Passwords and tokens. */
#pragma once

#include <glib.h>

/* 192 random bits, in hexadecimal. */
char *secret_new_token(void);

/* 80 random bits that are easy to type: "k3mx-p7qa-9dhe-w2tn". */
char *secret_new_password(void);

/* What is stored of a token. */
char *secret_digest(const char *token);

/* In a time that tells nothing of where they differ. NULL equals nothing. */
gboolean secret_equals(const char *given, const char *secret);

/* What is stored of a password: its Argon2id hash, with the salt. */
char *secret_hash_password(const char *password, GError **error);

/* It takes as long without a hash, so that nobody learns which accounts exist. */
gboolean secret_check_password(const char *password, const char *hash);
