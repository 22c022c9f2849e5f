/* Lists in the notation of Slurm and the kernel: "n[01-04,9],gpu1" and "0-3,8". */
#pragma once

#include <glib.h>

#define HOSTLIST_MAX 1000000

/* Every name in a list of hosts. Commas and white space separate its items. */
GStrv hostlist_expand(const char *list, GError **error);

/* The shortest spelling that keeps the order: {"n1", "n2", "n3"} gives "n[1-3]". */
char *hostlist_compress(char *const *names);

/* The numbers in a list of CPUs, as an array of int. NULL if it is not one. */
GArray *cpulist_expand(const char *list);
