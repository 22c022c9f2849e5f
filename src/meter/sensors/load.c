#include "meter/sensors/load.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The fields are user, nice, system, idle, iowait, irq and softirq. */
double load_busy_s(char *fields)
{
    static const gboolean is_busy[] = {TRUE, TRUE, TRUE, FALSE, FALSE, TRUE, TRUE};
    uint64_t ticks = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(is_busy); i++)
        ticks += strtoull(fields, &fields, 10) * is_busy[i];
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

static void read_ticks(Load *load)
{
    char line[192];
    ssize_t n = pread(load->fd, line, sizeof line - 1, 0);
    if (n < 4)
        return;
    line[n] = '\0';
    double busy_s = load_busy_s(line + strlen("cpu"));
    load->ticked_s = MAX(load->ticked_s, busy_s);
}

void load_open(Load *load, Sysroot *root)
{
    *load = (Load){.fd = sysroot_open(root, "/proc/stat")};
}

void load_close(Load *load)
{
    if (load->fd >= 0)
        close(load->fd);
}

void load_restart(Load *load)
{
    read_ticks(load);
    load->first_s = load->ticked_s;
    load->job_s = 0;
}

double load_cpu_s(Load *load, int64_t now_ns)
{
    if (now_ns != load->read_ns)
        read_ticks(load);
    load->read_ns = now_ns;
    return MAX(load->ticked_s - load->first_s, load->job_s);
}
