/* The chips of the hwmon class. Their numbers change between boots, so they go by driver. */
#pragma once

#include "meter/sensors/gpus.h"

/* Its strings are interned. */
typedef struct {
    const char *folder;
    const char *device; /* its parent, where drivers that register in the old way keep files */
    const char *driver;
    int number;       /* among the chips of its driver */
    const Gpu *gpu;   /* may be NULL */
    gboolean is_card; /* on the PCI bus */
} Chip;

/* Leaves out the second die of a GPU, which the first die's sensor covers. */
GArray *hwmon_chips(Sysroot *root, const GPtrArray *gpus);

gboolean hwmon_has_chips(Sysroot *root);

/* Whether its temp1_input is a processor's temperature. */
gboolean hwmon_is_processor(const Chip *chip);

/* The temperature of the hottest processor, or NAN. It can block for milliseconds. */
double hwmon_hottest_c(Sysroot *root, const GPtrArray *gpus);
