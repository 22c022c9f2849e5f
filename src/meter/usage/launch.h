/* What a parallel launcher's environment says about this process. */
#pragma once

#include <glib.h>

/* Set for the measured command, so that a `joulery run` within it is not taken for a rank. */
#define LAUNCH_VARIABLE "JOULERY_LAUNCH"

typedef struct {
    char key[96]; /* the same for all ranks of the launch, and fit for a file name */
    int rank;
    int world_size;
    int local_size;    /* 0 where the launcher does not say */
    const char *nodes; /* a host list, or NULL likewise */
} Launch;

/* FALSE unless this process is one of several ranks. */
gboolean launch_detect(Launch *launch);

/* This node's name: as Slurm knows it, else its host name without the domain. */
const char *launch_node_name(void);

/* The scheduler's id for the job that this process is in, or NULL. */
const char *launch_job_id(void);

/* The nodes of the Slurm allocation. NULL outside one, and within one of its steps. */
GStrv launch_allocated_nodes(void);

/* Whether Slurm started this process on a node, which it does not do for salloc's shell. */
gboolean launch_is_on_a_node(void);
