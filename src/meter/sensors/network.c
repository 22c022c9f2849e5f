#include "meter/sensors/network.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADAPTERS "/sys/class/net"
#define SENT_FIELD 8

struct Network {
    int fd;
    GHashTable *adapters;
    gboolean has_first;
    int64_t first[2];
    char text[1 << 16];
};

/* Counts only physical adapters, since bonds, bridges and tunnels repeat their traffic. A container
 * has no physical adapter, so there all but loopback are counted. */
Network *network_open(Sysroot *root)
{
    Network *network = g_new(Network, 1);
    network->fd = sysroot_open(root, "/proc/net/dev");
    network->adapters = g_hash_table_new(g_str_hash, g_str_equal);
    network->has_first = FALSE;
    g_auto(GStrv) names = sysroot_list(root, ADAPTERS);
    for (char **name = names; *name; name++) {
        if (sysroot_access(root, ADAPTERS "/%s/device", *name) == 0)
            g_hash_table_add(network->adapters, (gpointer)g_intern_string(*name));
    }
    return network;
}

void network_close(Network *network)
{
    if (network->fd >= 0)
        close(network->fd);
    g_hash_table_unref(network->adapters);
    g_free(network);
}

static gboolean is_counted(const Network *network, const char *name)
{
    return g_hash_table_size(network->adapters) > 0 ? g_hash_table_contains(network->adapters, name)
                                                    : strcmp(name, "lo") != 0;
}

void network_read(Network *network, int64_t *received_bytes, int64_t *sent_bytes)
{
    /* The kernel gives up to a page at a time, so a short piece is the last. */
    size_t length = 0;
    for (ssize_t n = 4096; n > 2048; length += MAX(n, 0))
        n = pread(network->fd, network->text + length, sizeof network->text - 1 - length,
                  (off_t)length);
    if (length == 0)
        return;
    network->text[length] = '\0';

    int64_t sums[2] = {0};
    char *rest = NULL;
    for (char *line = strtok_r(network->text, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        char *field = strrchr(line, ':');
        if (!field)
            continue;
        *field++ = '\0';
        for (int i = 0; i <= SENT_FIELD && is_counted(network, line + strspn(line, " ")); i++) {
            int64_t value = strtoll(field, &field, 10);
            sums[i / SENT_FIELD] += i % SENT_FIELD == 0 ? value : 0;
        }
    }
    if (!network->has_first)
        memcpy(network->first, sums, sizeof sums);
    network->has_first = TRUE;
    *received_bytes = MAX(0, sums[0] - network->first[0]);
    *sent_bytes = MAX(0, sums[1] - network->first[1]);
}
