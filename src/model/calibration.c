#include "model/calibration.h"

Calibration *calibration_new(void)
{
    Calibration *calibration = g_new0(Calibration, 1);
    calibration->drives = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return calibration;
}

void calibration_free(Calibration *calibration)
{
    g_hash_table_unref(calibration->drives);
    g_free(calibration);
}

void calibration_set_drive(Calibration *calibration, const char *name, const DriveModel *model)
{
    DriveModel *copy = g_new(DriveModel, 1);
    *copy = *model;
    g_hash_table_insert(calibration->drives, (gpointer)g_intern_string(name), copy);
}

const DriveModel *calibration_drive(const Calibration *calibration, const char *name)
{
    return calibration ? g_hash_table_lookup(calibration->drives, name) : NULL;
}

NodeModel calibration_model(const Calibration *calibration, const MachineFacts *facts)
{
    NodeModel model = node_model_for(facts);
    if (!calibration)
        return model;
    PowerCurve *parts[N_CALIBRATED] = {&model.cpu, &model.dram, &model.rest};
    PowerCurve sum = {0};
    gboolean has_all = TRUE;
    for (CalibratedPart part = 0; part < N_CALIBRATED; part++) {
        if (calibration->has_part[part])
            *parts[part] = calibration->curves[part];
        has_all &= calibration->has_part[part];
        for (int level = 0; level < MODEL_LEVELS; level++)
            sum.power_w[level] += parts[part]->power_w[level];
        sum.low += parts[part]->low * power_curve_at(parts[part], 0.5);
        sum.high += parts[part]->high * power_curve_at(parts[part], 0.5);
    }
    double middle_w = MAX(power_curve_at(&sum, 0.5), 1e-9);
    sum.low = has_all ? calibration->low : sum.low / middle_w;
    sum.high = has_all ? calibration->high : sum.high / middle_w;
    model.wall = sum;
    return model;
}
