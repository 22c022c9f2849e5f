/* This machine's drives, and what each has done. */
#pragma once

#include "meter/sensors/sysroot.h"
#include "model/disk.h"

typedef struct {
    const char *name;  /* "sda" */
    const char *model; /* its maker's name for it, else `name` */
    DriveType type;
    int fd;
    gboolean is_further_namespace; /* of the NVMe drive before it */
} Drive;

GArray *drives_open(Sysroot *root);

/* Its operations and bytes since boot. */
gboolean drive_read(const Drive *drive, DriveActivity *done);
