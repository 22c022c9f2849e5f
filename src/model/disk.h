/* A drive's power, estimated from its operations and bytes and from ratings that are typical of its
 * type. Drives have no power sensors of their own. */
#pragma once

#include <glib.h>

typedef enum {
    DRIVE_HDD,
    DRIVE_SSD,
    DRIVE_NVME,
    DRIVE_VIRTUAL, /* a guest's disk, or network storage: a small share of drives elsewhere */
} DriveType;

typedef struct {
    double reads;
    double writes;
    double read_bytes;
    double written_bytes;
} DriveActivity;

typedef struct {
    double idle_w;
    double active_w;      /* the rating, which no activity exceeds */
    DriveActivity cost_j; /* above idle, for each operation and each byte */
    double low;           /* the truth lies between low and high times the power */
    double high;
} DriveModel;

DriveModel drive_model_for(DriveType type, gboolean is_server);

double drive_model_power(const DriveModel *model, const DriveActivity *per_second);

/* "hdd", "ssd", "nvme" or "virtual". */
const char *drive_type_name(DriveType type);
