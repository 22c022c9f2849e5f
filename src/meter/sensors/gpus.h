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

/* What a job can be given. The two dies of an MI250 are two of these, on one board. */
typedef struct {
    GpuVendor vendor;
    const char *address; /* "0000:17:00.0" */
    const char *folder;  /* in sysfs */
    const char *uuid;    /* AMD's, as ROCR_VISIBLE_DEVICES has it; may be NULL */
    const char *name;    /* of its board: "gpu0" */
    const char *part;
    int board;
    gboolean is_second_die; /* the first one's sensor covers both */
    gboolean is_integrated; /* the processor's sensors cover it */
    gboolean is_hidden;     /* from this process, by a device cgroup or a container */
    int index;              /* among its vendor's that are not hidden */
    int n_tiles;

    /* Kept up by whoever can read them, with g_atomic_int_set. */
    int busy_percent, memory_mib;
} Gpu;

GPtrArray *gpus_list(Sysroot *root);

/* NULL if there is none. */
Gpu *gpus_at_address(const GPtrArray *gpus, unsigned domain, unsigned bus, unsigned device,
                     unsigned function);
Gpu *gpus_named(const GPtrArray *gpus, const char *address);

int gpus_count_boards(const GPtrArray *gpus);
gboolean gpus_have_vendor(const GPtrArray *gpus, GpuVendor vendor);

/* Whether a scheduler or the job's environment says which of a vendor's GPUs are the job's. */
gboolean gpus_are_allocated(GpuVendor vendor, const MeasuredJob *measured_job);

/* How much of the board with that part the job was given. Negative if nothing says. */
double gpus_share(const GPtrArray *gpus, const char *part, const MeasuredJob *measured_job);

/* The boards that an environment leaves to a job, with commas between them, by PCI address. Where
 * only NVML can tell, the items of CUDA_VISIBLE_DEVICES stand instead. NULL if nothing is left out.
 */
char *gpus_name_given(const GPtrArray *gpus, char **environment);
