/* Rate limits by token bucket. Each key's bucket holds `burst` tokens, and refills steadily. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Throttle Throttle;

Throttle *throttle_new(double burst, double per_s);
void throttle_free(Throttle *throttle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Throttle, throttle_free)

/* Takes a token and returns 0, or else returns the seconds until there will be one. */
int throttle_take(Throttle *throttle, const char *key, int64_t now_ns);

/* Puts a token back, for limits that count only failures. */
void throttle_give_back(Throttle *throttle, const char *key);
