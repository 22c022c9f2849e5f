#include "node/cpu_load.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    guint64 busy, all;
} Ticks;

void cpu_load_clear(CpuLoad *load)
{
    g_clear_pointer(&load->ticks, g_array_unref);
}

BusiestCpu cpu_load_busiest(CpuLoad *load, Sysroot *root,
                            gboolean (*is_wanted)(int cpu, gconstpointer data), gconstpointer data)
{
    g_autofree char *text = sysroot_read(root, "/proc/stat");
    if (!load->ticks)
        load->ticks = g_array_new(FALSE, TRUE, sizeof(Ticks));
    BusiestCpu busiest = {-1, 1};
    for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
        Ticks now = {0};
        guint cpu = (guint)strtoul(line + strlen("\ncpu"), &line, 10);
        for (int field = 0; field < 8; field++) {
            guint64 ticks = strtoull(line, &line, 10);
            now.all += ticks;
            now.busy += field == 3 || field == 4 ? 0 : ticks; /* idle, and waiting for I/O */
        }
        g_array_set_size(load->ticks, MAX(load->ticks->len, cpu + 1));
        Ticks before = g_array_index(load->ticks, Ticks, cpu);
        g_array_index(load->ticks, Ticks, cpu) = now;
        if (before.all == 0 || now.all <= before.all || now.busy < before.busy)
            continue;
        double busy = (double)(now.busy - before.busy) / (double)(now.all - before.all);
        if ((busiest.cpu < 0 || busy > busiest.busy) && (!is_wanted || is_wanted((int)cpu, data)))
            busiest = (BusiestCpu){(int)cpu, busy};
    }
    return busiest;
}
