/* A BMC's account, from a private file of the lines "user = NAME" and "password = TEXT". */
#pragma once

#include <glib.h>

typedef struct {
    char *user, *password;
} Credentials;

/* Refuses a file that anyone may read. No message quotes the file. */
gboolean credentials_load(const char *path, Credentials *credentials, GError **error);
