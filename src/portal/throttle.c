#include "portal/throttle.h"

#include <math.h>

#include "base/clock.h"

#define FIRST_SWEEP 1024

/* Each bucket is stored as the time at which it will be full again. */
struct Throttle {
    int64_t token_ns, depth_ns;
    GHashTable *full_at_ns;
    guint sweep_at;
    GMutex lock;
};

Throttle *throttle_new(double burst, double per_s)
{
    Throttle *throttle = g_new0(Throttle, 1);
    throttle->token_ns = (int64_t)(1e9 / per_s);
    throttle->depth_ns = (int64_t)burst * throttle->token_ns;
    throttle->full_at_ns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    throttle->sweep_at = FIRST_SWEEP;
    g_mutex_init(&throttle->lock);
    return throttle;
}

void throttle_free(Throttle *throttle)
{
    g_hash_table_unref(throttle->full_at_ns);
    g_mutex_clear(&throttle->lock);
    g_free(throttle);
}

static gboolean is_full(G_GNUC_UNUSED gpointer key, gpointer full_at_ns, gpointer now_ns)
{
    return *(int64_t *)full_at_ns <= *(int64_t *)now_ns;
}

int throttle_take(Throttle *throttle, const char *key, int64_t now_ns)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&throttle->lock);
    if (g_hash_table_size(throttle->full_at_ns) >= throttle->sweep_at) {
        g_hash_table_foreach_remove(throttle->full_at_ns, is_full, &now_ns);
        throttle->sweep_at = FIRST_SWEEP + 2 * g_hash_table_size(throttle->full_at_ns);
    }
    int64_t *full_at_ns = g_hash_table_lookup(throttle->full_at_ns, key);
    if (!full_at_ns)
        g_hash_table_insert(throttle->full_at_ns, g_strdup(key), full_at_ns = g_new0(int64_t, 1));
    int64_t later_ns = MAX(*full_at_ns, now_ns) + throttle->token_ns;
    if (later_ns - now_ns > throttle->depth_ns)
        return (int)ceil(ns_to_s(later_ns - now_ns - throttle->depth_ns));
    *full_at_ns = later_ns;
    return 0;
}

void throttle_give_back(Throttle *throttle, const char *key)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&throttle->lock);
    int64_t *full_at_ns = g_hash_table_lookup(throttle->full_at_ns, key);
    if (full_at_ns)
        *full_at_ns -= throttle->token_ns;
}
