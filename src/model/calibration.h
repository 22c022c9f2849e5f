/* A model of one kind of machine, fitted on that machine's own meter. */
#pragma once

#include "model/disk.h"
#include "model/node.h"

typedef enum {
    CALIBRATED_CPU,
    CALIBRATED_DRAM,
    CALIBRATED_REST,
    N_CALIBRATED,
} CalibratedPart;

typedef struct {
    PowerCurve curves[N_CALIBRATED];
    gboolean has_part[N_CALIBRATED];
    double low, high;   /* of the parts' sum, where it has all three */
    GHashTable *drives; /* a drive's model name, interned, to its DriveModel */
} Calibration;

Calibration *calibration_new(void);
void calibration_free(Calibration *calibration);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calibration, calibration_free)

void calibration_set_drive(Calibration *calibration, const char *name, const DriveModel *model);

/* `calibration` may be NULL. For what it lacks, calibration_model uses the general model, and
 * calibration_drive returns NULL. */
NodeModel calibration_model(const Calibration *calibration, const MachineFacts *facts);
const DriveModel *calibration_drive(const Calibration *calibration, const char *name);
