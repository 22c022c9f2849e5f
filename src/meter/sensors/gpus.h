/* The GPUs that the kernel's drivers list, in the order of their PCI addresses.
 *
 * A source finds its device here by address, so one board is one part, gpu/N, whether it is seen
 * through a vendor's library, hwmon or the blade. Listing them never waits for a driver.
 */
#pragma once

#include "base/clock.h"
#include "meter/sensors/measured_job.h"
#include "meter/sensors/sysroot.h"

typedef enum {
    GPU_NVIDIA,
    GPU_AMD,
    GPU_INTEL,
} GpuVendor;

#define GPU_USE_UNKNOWN (-1)
#define GPU_USE_PERIOD_NS (NS_PER_S / 2)

/* A GPU as a scheduler allocates it. The two dies of an MI250 are two of these, on one board. */
typedef struct {
    GpuVendor vendor;
    const char *address; /* "0000:17:00.0" */
    const char *folder;  /* in sysfs */
    const char *uuid;    /* "GPU-...", as a job's list has it; may be NULL */
    const char *model;   /* NVIDIA's; may be NULL */
    int minor;           /* NVIDIA's: the N of /dev/nvidiaN, or -1 */
    const char *name;    /* of its board: "gpu0" */
    const char *part;
    int board;
    gboolean is_second_die; /* the first one's sensor covers both */
    gboolean is_integrated; /* the processor's sensors cover it */
    gboolean is_hidden;     /* from this process, by a device cgroup or a container */
    gboolean is_socket;     /* an MI300A: its sensor also covers a processor and its memory */
    int order;              /* its vendor's runtime counts GPUs from the lowest */
    int n_tiles;            /* or partitions, each of which the runtime counts as a device */

    /* Updated with g_atomic_int_set by the source that can read them. */
    int busy_percent, memory_mib;
    int most_limit_w; /* the highest power limit that it can be given; 0 if unknown */
} Gpu;

GPtrArray *gpus_list(Sysroot *root);

/* NULL if there is none. */
Gpu *gpus_at_address(const GPtrArray *gpus, unsigned domain, unsigned bus, unsigned device,
                     unsigned function);
Gpu *gpus_named(const GPtrArray *gpus, const char *address);
Gpu *gpus_of_part(const GPtrArray *gpus, const char *part); /* its first die */

int gpus_count_boards(const GPtrArray *gpus);
gboolean gpus_have_vendor(const GPtrArray *gpus, GpuVendor vendor);

/* Whether CUDA numbers NVIDIA's boards fastest first, and an environment picks some by number.
 * Which boards those are then shows only when the job uses them. */
gboolean gpus_numbers_are_unclear(const GPtrArray *gpus, char **environment);

/* Whether the visible NVIDIA boards are of several models. */
gboolean gpus_are_unlike(const GPtrArray *gpus);

/* Whether a scheduler or the job's environment says which of a vendor's GPUs are the job's. */
gboolean gpus_are_allocated(GpuVendor vendor, const MeasuredJob *measured_job);

/* The fraction of the board `part` that the job was given. Negative if that is unknown. */
double gpus_share(const GPtrArray *gpus, const char *part, const MeasuredJob *measured_job);

/* The GPUs that an environment gives, as a list that means the same to every process: for each
 * board its PCI address, or ADDRESS/N for each die or tile that is given without the others. What
 * only NVML could resolve is left as CUDA_VISIBLE_DEVICES has it. A vendor with no list gives all
 * of its GPUs, or none to a job that `is_allocated`. NULL if all are given to a job that is not.
 *
 * gpus_share takes such a list in CUDA_VISIBLE_DEVICES, for the GPUs of every vendor. */
char *gpus_name_given(const GPtrArray *gpus, char **environment, gboolean is_allocated);
