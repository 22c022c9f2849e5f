/* How busy the machine has been: the CPU time of everything, and the traffic of its drives. */
#pragma once

#include "meter/sensors/sysroot.h"

typedef struct {
    int fd;
    int64_t read_ns;
    double first_s, ticked_s;
    double job_s;                     /* the job's own CPU time, which is a lower bound */
    double io_bytes;                  /* since the start; kept up by the disk source */
    double read_bytes, written_bytes; /* the same, by direction */
} Load;

void load_open(Load *load, Sysroot *root);
void load_close(Load *load);

/* Makes the present the start from which CPU time is counted. */
void load_restart(Load *load);

/* CPU seconds since the start. The kernel counts these in ticks, which miss a short job
 * altogether, so the answer is never less than `job_s`. Reads once for each `now_ns`. */
double load_cpu_s(Load *load, int64_t now_ns);

/* The CPU time in a line of /proc/stat, from after its name. */
double load_busy_s(char *fields);
