/* Rate limits: each key has a bucket that holds `burst` turns and refills steadily. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Throttle Throttle;

Throttle *throttle_new(double burst, double per_s);
void throttle_free(Throttle *throttle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Throttle, throttle_free)

/* Takes a turn and returns 0, or else how many seconds it is until there is one. */
int throttle_take(Throttle *throttle, const char *key, int64_t now_ns);

/* Returns a turn, where only failures are to count. */
void throttle_give_back(Throttle *throttle, const char *key);
